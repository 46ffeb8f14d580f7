#include "convert/families/projectors/towers.h"

extern const struct family qwen2_5_vl_projector_family;

static const struct definition terms[] = {
    {"projector_type", "'exaone4_5'"},
    {"has_fused_attention", "true"},
    {"kv_heads", "@vision.attention.head_count_kv"},
    {0},
};

static const struct key_rule keys[] = {
    REQUIRED_U32("vision.attention.head_count_kv", "tower.num_key_value_heads ?? 8"),
    {"vision.window_size", VALUE_U32, "112"},
    PIXEL_BOUNDS,
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.blk.#.attn_qkv", "vision.layers.#.attn.qkv", .bias = BIAS_REQUIRED},
    {0},
};

const struct family exaone4_5_projector_family = {
    .title = "EXAONE 4.5 vision",
    .architecture = "clip",
    .classes = "Exaone4_5_ForConditionalGeneration",
    .extends = {&qwen2_5_vl_projector_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
