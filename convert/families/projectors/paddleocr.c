#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'paddleocr'"},
    {"positions", "null"},
    {"rope_base", "tower.rope_parameters.rope_theta"},
    {0},
};

static const struct key_rule keys[] = {
    VISION_SIZES(1152, 4304, 27, 16),
    REQUIRED_U32("vision.patch_size", "tower.patch_size ?? 14"),
    PIXEL_BOUNDS,
    REQUIRED_U32("vision.image_size",
                 "pow(processor.max_pixels ?? processor.size.longest_edge, 0.5) // 1"),
    {0},
};

static const struct tensor_rule tensors[] = {
    {"mm.input_norm", "mlp_AR.pre_norm", .bias = BIAS_REQUIRED, .shape = "width"},
    {"mm.1", "mlp_AR.linear_1", .bias = BIAS_REQUIRED, .shape = "merged_width, merged_width"},
    {"mm.2", "mlp_AR.linear_2", .bias = BIAS_REQUIRED, .shape = "text_width, merged_width"},
    {0},
};

static const struct limit limits[] = {
    FIXED("tower.spatial_merge_size", "2"),
    FIXED("rope_base", "10000"),
    {0},
};

static const struct drop drops[] = {
    {"vision.embeddings.packing_position_embedding.*"},
    {0},
};

static const struct rename renames[] = {
    {"^visual.", "vision."},
    {0},
};

const struct family paddleocr_projector_family = {
    .title = "PaddleOCR-VL vision",
    .architecture = "clip",
    .classes = "PaddleOCRVLForConditionalGeneration",
    .extends = {&siglip_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
    .renames = renames,
};
