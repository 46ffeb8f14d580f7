// Each pair of experts shares a small third.
#include "convert/families/parts/parts.h"

extern const struct family qwen3_moe_family;

static const struct definition terms[] = {
    {"pairs", "experts // @experts_per_group"},
    {"pair_width", "@expert_chunk_feed_forward_length"},
    {0},
};

static const struct key_rule keys[] = {
    {"expert_chunk_feed_forward_length", VALUE_U32, "head_dim ?? 128"},
    {"experts_per_group", VALUE_U32, "2", .required = true},
    {"expert_group_scale", VALUE_F32, "0.05", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate_chexps", "layers.#.mlp.chunk_experts.$.gate_proj", .stack = "pairs",
     .shape = "pairs, pair_width, width"},
    {"blk.#.ffn_up_chexps", "layers.#.mlp.chunk_experts.$.up_proj", .stack = "pairs",
     .shape = "pairs, pair_width, width"},
    {"blk.#.ffn_down_chexps", "layers.#.mlp.chunk_experts.$.down_proj", .stack = "pairs",
     .shape = "pairs, width, pair_width"},
    {0},
};

static const struct drop drops[] = {
    {"*.expert_bias"},
    {0},
};

const struct family grove_family = {
    .title = "GroveMoE",
    .architecture = "grovemoe",
    .classes = "GroveMoeForCausalLM modeling_grove_moe.GroveMoeForCausalLM",
    .extends = {&qwen3_moe_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .drops = drops,
};
