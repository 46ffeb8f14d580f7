#include "convert/families/projectors/towers.h"

static const struct definition defaults[] = {
    {"downsample_factor", "2"},
    {"projector_use_layernorm", "true"},
    {0},
};

static const struct definition terms[] = {
    {"projector_type", "'lfm2'"},
    {"merged_width", "width * pow(@vision.projector.scale_factor ?? 2, 2)"},
    {"positions", "null"},
    {"splits", "processor.do_image_splitting != false"},
    {0},
};

static const struct key_rule keys[] = {
    // The first releases count layers beyond the one that they read, and do not store them.
    {"vision.block_count", VALUE_U32,
     "(tower.num_hidden_layers ?? 12) + (vision_feature_layer ?? -1) + 1", .required = true},
    {"vision.image_size", VALUE_U32, "256", .required = true},
    {"vision.projector.scale_factor", VALUE_U32, "downsample_factor"},
    {"vision.image_resize_algo", VALUE_STRING,
     "[null, 'lanczos', 'bilinear', 'bicubic'][processor.resample]"},
    {"vision.preproc_min_tiles", VALUE_U32, "splits ? processor.min_tiles ?? 2 : 1"},
    {"vision.preproc_max_tiles", VALUE_U32, "splits ? processor.max_tiles ?? 10 : 1"},
    {"vision.preproc_tile_size", VALUE_U32, "processor.tile_size ?? 512"},
    {"vision.preproc_max_pixels_tolerance", VALUE_F32, "processor.max_pixels_tolerance ?? 2"},
    {0},
};

static const struct tensor_rule tensors[] = {
    COLOURS_LAST_PATCHES("vision.embeddings.patch_embedding"),
    {"mm.input_norm", "projector.layer_norm", .when = "projector_use_layernorm",
     .bias = BIAS_REQUIRED, .shape = "merged_width"},
    {"mm.1", "projector.linear_1", .bias = BIAS_REQUIRED, .shape = "null, merged_width"},
    {"mm.2", "projector.linear_2", .bias = BIAS_REQUIRED, .shape = "text_width, null"},
    {0},
};

const struct family lfm2_projector_family = {
    .title = "LFM2-VL vision",
    .architecture = "clip",
    .classes = "Lfm2VlForConditionalGeneration",
    .model_types = "lfm2_vl",
    .extends = {&siglip_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
