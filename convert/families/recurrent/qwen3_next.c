#include "convert/families/parts/parts.h"

#define LINEAR .when = "!has_attention"

static const struct definition defaults[] = {
    {"norm_topk_prob", "true"},
    {0},
};

static const struct definition terms[] = {
    {"runs_fused_experts", "true"},
    // One matrix holds, for each key head in turn, its query, its key, its values and their gates.
    {"by_key_head", "split(0, linear_key_heads)"},
    {"head_rows", "@ssm.state_size"},
    {"group_rows", "linear_value_rows // linear_key_heads"},
    {"queries",
     "by_key_head | part(1, 0, head_rows, head_rows, group_rows, group_rows) | merge(0)"},
    {"keys", "by_key_head | part(1, 1, head_rows, head_rows, group_rows, group_rows) | merge(0)"},
    {"values", "by_key_head | part(1, 2, head_rows, head_rows, group_rows, group_rows) | merge(0)"},
    {"gates", "by_key_head | part(1, 3, head_rows, head_rows, group_rows, group_rows) | merge(0)"},
    {0},
};

static const struct key_rule keys[] = {
    {"expert_shared_feed_forward_length", VALUE_U32, "shared_expert_intermediate_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_qkv", "layers.#.linear_attn.in_proj_qkvz", "join(0, queries, keys, values)",
     LINEAR, .shape = "mixed_rows, width"},
    {"blk.#.attn_gate", "layers.#.linear_attn.in_proj_qkvz", "gates", LINEAR,
     .shape = "linear_value_rows, width"},
    {"blk.#.ssm_ba", "layers.#.linear_attn.in_proj_ba", LINEAR,
     .shape = "2 * linear_value_heads, width"},
    {"blk.#.ssm_out", "layers.#.linear_attn.out_proj", LINEAR, .shape = "width, linear_value_rows"},
    {"blk.#.ffn_gate_inp_shexp", "layers.#.mlp.shared_expert_gate"},
    {0},
};

static const struct limit limits[] = {
    {"norm_topk_prob", "norm_topk_prob",
     "llama.cpp always normalizes this family's expert weights"},
    {0},
};

const struct family qwen3_next_family = {
    .title = "Qwen3-Next",
    .architecture = "qwen3next",
    .classes = "Qwen3NextForCausalLM",
    .model_types = "qwen3_next",
    .extends = {&delta_net_part, &shared_experts_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
