#include "convert/families/parts/parts.h"

extern const struct family lfm2_family;

static const struct definition defaults[] = {
    {"block_auto_adjust_ff_dim", "false"},
    {"num_dense_layers", "2"},
    {"use_expert_bias", "true"},
    {0},
};

static const struct key_rule keys[] = {
    {"leading_dense_block_count", VALUE_U32, "num_dense_layers"},
    {"expert_gating_func", VALUE_U32, "2", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.exp_probs_b.bias", "layers.#.mlp.expert_bias", .when = "has_experts"},
    {"blk.#.exp_probs_b.bias", .steps = "zeros(experts)",
     .when = "has_experts && !use_expert_bias"},
    {0},
};

static const struct limit limits[] = {
    {"norm_topk_prob", "norm_topk_prob ?? true",
     "llama.cpp always normalizes the experts' weights"},
    {"routed_scaling_factor", "(routed_scaling_factor ?? 1) == 1", "llama.cpp takes it to be 1"},
    {0},
};

const struct family lfm2_moe_family = {
    .title = "LFM2 MoE",
    .architecture = "lfm2moe",
    .classes = "Lfm2MoeForCausalLM",
    .model_types = "lfm2_moe",
    .extends = {&lfm2_family, &experts_part},
    .defaults = defaults,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
