#include "convert/families/projectors/towers.h"

extern const struct family glm4v_projector_family;

static const struct definition terms[] = {
    {"projector_type", "'glm5v'"},
    {"token_pixels", "4 * patch * patch"},
    {0},
};

static const struct key_rule keys[] = {
    {"vision.spatial_merge_size", VALUE_U32, "2"},
    {"vision.swiglu_clamp", VALUE_F32, "tower.swiglu_limit ?? 10", .required = true},
    REQUIRED_U32("vision.image_min_pixels", "processor.min_image_tokens * token_pixels"),
    REQUIRED_U32("vision.image_max_pixels", "processor.max_image_tokens * token_pixels"),
    {0},
};

const struct family glm5v_projector_family = {
    .title = "GLM-5.3 vision",
    .architecture = "clip",
    .classes = "Glm5NextForConditionalGeneration",
    .extends = {&glm4v_projector_family},
    .terms = terms,
    .keys = keys,
};
