#include "convert/families/parts/parts.h"

extern const struct family glm4_family;

static const struct definition defaults[] = {
    {"partial_rotary_factor", "1"},
    {"rms_norm_eps", "1e-5"},
    {0},
};

static const struct definition terms[] = {
    {"halved", "split(1, rope_size // 2) | swap(1, 2) | merge(1) | merge(0)"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {0},
};

static const struct limit limits[] = {
    {"rope_fraction", "rope_fraction == 1",
     "this family is converted only with the whole of each head rotated"},
    {0},
};

const struct family glm_ocr_family = {
    .title = "GLM-OCR",
    .architecture = "glm4",
    .classes = "GlmOcrForConditionalGeneration",
    .model_types = "glm_ocr glm_ocr_text",
    .extends = {&glm4_family, &prediction_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
