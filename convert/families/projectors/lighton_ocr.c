#include "convert/families/projectors/towers.h"

extern const struct family pixtral_projector_family;

static const struct definition terms[] = {
    {"projector_type", "'lightonocr'"},
    {"has_breaks", "false"},
    {0},
};

static const struct rename renames[] = {
    {"^vision_encoder.", "vision."},
    {"^vision_projection.", "projector."},
    {0},
};

const struct family lighton_ocr_projector_family = {
    .title = "LightOnOCR vision",
    .architecture = "clip",
    .classes = "LightOnOcrForConditionalGeneration LightOnOCRForConditionalGeneration",
    .extends = {&pixtral_projector_family},
    .terms = terms,
    .renames = renames,
};
