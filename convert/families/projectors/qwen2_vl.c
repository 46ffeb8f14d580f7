#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'qwen2vl_merger'"},
    {"activation", "tower.hidden_act ?? 'quick_gelu'"},
    {"usual_mean", "clip_mean"},
    {"usual_deviation", "clip_deviation"},
    // Not from its key, which the runtime ignores and llama.cpp's converter gets wrong.
    {"ffn_width", "width * (tower.mlp_ratio ?? 4)"},
    {"rope_base", "tower.rope_parameters.rope_theta ?? 10000"},
    {0},
};

static const struct key_rule keys[] = {
    {"vision.embedding_length", VALUE_U32, "tower.embed_dim ?? 1280", .required = true},
    {"vision.feed_forward_length", VALUE_U32, "ffn_width", .required = true},
    {"vision.block_count", VALUE_U32, "tower.depth ?? 32", .required = true},
    {"vision.attention.head_count", VALUE_U32, "tower.num_heads ?? 16", .required = true},
    {"vision.attention.layer_norm_epsilon", VALUE_F32, "1e-6", .required = true},
    {"vision.patch_size", VALUE_U32, "tower.patch_size ?? 14", .required = true},
    {"vision.image_size", VALUE_U32, "560", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    TWO_FRAME_PATCHES("vision.patch_embed.proj"),
    SPLIT_ATTENTION("vision.layers.#.attn.qkv"),
    {"v.post_ln", "vision.merger.ln_q|vision.merger.norm", .bias = "bias_of_norms",
     .shape = "width"},
    {"mm.0", "vision.merger.mlp.0|vision.merger.fc1", .bias = BIAS_REQUIRED,
     .shape = "4 * width, 4 * width"},
    {"mm.2", "vision.merger.mlp.2|vision.merger.fc2", .bias = BIAS_REQUIRED,
     .shape = "text_width, 4 * width"},
    {0},
};

static const struct limit limits[] = {
    {"tower.spatial_merge_size", "(tower.spatial_merge_size ?? 2) == 2",
     "llama.cpp always merges 2 by 2 patches"},
    {"rope_base", "rope_base == 10000", "llama.cpp always runs this tower with 10000"},
    {0},
};

static const struct rename renames[] = {
    QWEN_TOWER_NAMES,
    {0},
};

const struct family qwen2_vl_projector_family = {
    .title = "Qwen2-VL vision",
    .architecture = "clip",
    .classes = "Qwen2VLForConditionalGeneration Qwen2VLModel",
    .model_types = "qwen2_vl",
    .extends = {&tower_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
