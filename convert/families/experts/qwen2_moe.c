#include "convert/families/parts/parts.h"

extern const struct family qwen2_family;

static const struct definition terms[] = {
    {"shared_width", "@expert_shared_feed_forward_length ?? ffn_width"},
    {0},
};

static const struct key_rule keys[] = {
    {"expert_shared_feed_forward_length", VALUE_U32, "shared_expert_intermediate_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate_inp_shexp", "layers.#.mlp.shared_expert_gate"},
    {0},
};

static const struct limit limits[] = {
    {"norm_topk_prob", "!norm_topk_prob",
     "llama.cpp never normalizes this family's expert weights"},
    {0},
};

const struct family qwen2_moe_family = {
    .title = "Qwen2 MoE",
    .architecture = "qwen2moe",
    .classes = "Qwen2MoeForCausalLM",
    .model_types = "qwen2_moe",
    .extends = {&qwen2_family, &shared_experts_part, &own_head_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
