#include "convert/families/parts/parts.h"

extern const struct family qwen2_vl_projector_family;

static const struct definition terms[] = {
    {"projector_type", "'qwen2.5vl_merger'"},
    {"activation", "tower.hidden_act ?? 'silu'"},
    {"bias_of_norms", "null"},
    {"has_gate", "true"},
    {"ffn_width", "@vision.feed_forward_length"},
    {"full_layers", "tower.fullatt_block_indexes ?? [7, 15, 23, 31]"},
    {0},
};

static const struct key_rule keys[] = {
    {"vision.embedding_length", VALUE_U32, "tower.hidden_size ?? 3584", .required = true},
    {"vision.feed_forward_length", VALUE_U32, "tower.intermediate_size ?? 3420", .required = true},
    {"vision.n_wa_pattern", VALUE_U32, "full_layers[0] + 1", .required = true},
    {0},
};

static const struct limit limits[] = {
    {"full_layers",
     "all(each_layer((layer in full_layers) == ((layer + 1) % @vision.n_wa_pattern == 0)))",
     "llama.cpp needs full attention at a fixed interval"},
    {"tower.window_size", "(tower.window_size ?? 112) == 112",
     "llama.cpp always uses windows of 112 pixels"},
    {0},
};

const struct family qwen2_5_vl_projector_family = {
    .title = "Qwen2.5-VL vision",
    .architecture = "clip",
    .classes = "Qwen2_5_VLForConditionalGeneration Qwen2_5_VLModel",
    .model_types = "qwen2_5_vl",
    .extends = {&qwen2_vl_projector_family},
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
