#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'cohere2v'"},
    {0},
};

static const struct key_rule keys[] = {
    REQUIRED_U32("vision.projector.scale_factor", "downsample_factor ?? 2"),
    REQUIRED_U32("vision.preproc_max_tiles", "processor.max_patches ?? 12"),
    {0},
};

static const struct tensor_rule tensors[] = {
    {"mm.1", "projector.linear_1", .bias = BIAS_REQUIRED, .shape = "null, merged_width"},
    {"mm.2", "projector.linear_2", .bias = BIAS_REQUIRED, .shape = "text_width, null"},
    {0},
};

const struct family cohere2_vision_projector_family = {
    .title = "Command A vision",
    .architecture = "clip",
    .classes = "Cohere2VisionForConditionalGeneration",
    .extends = {&siglip_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
