#include "convert/families/parts/parts.h"

extern const struct family deepseek3_family;

static const struct definition defaults[] = {
    {"routed_scaling_factor", "2.446"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.value_length", VALUE_U32, "head_dim"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ssm_a", "layers.#.self_attn.A_log", "reshape(1, 1, heads, 1) | negative_exp()",
     "!has_attention", .shape = "heads, 1", .bare = true},
    {0},
};

static const struct limit limits[] = {
    {"q_lora_rank", "!query_rank", "llama.cpp has no low-rank queries for this family"},
    {"norm_topk_prob", "norm_topk_prob",
     "llama.cpp always normalizes this family's expert weights"},
    {0},
};

const struct family kimi_linear_family = {
    .title = "Kimi Linear",
    .architecture = "kimi-linear",
    .classes = "KimiLinearForCausalLM KimiLinearModel",
    .model_types = "kimi_linear",
    .extends = {&deepseek3_family, &delta_attention_part, &own_head_part},
    .defaults = defaults,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
