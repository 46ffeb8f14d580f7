#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"n_shared_experts", "num_shared_experts ?? 0"},
    {"first_k_dense_replace", "num_dense_layers ?? 0"},
    {"scoring_func", "score_func ?? score_function ?? 'sigmoid'"},
    {0},
};

static const struct definition terms[] = {
    {"dense_layers", "mlp_layer_types ? find(mlp_layer_types, 'sparse') ?? num_hidden_layers : "
                     "first_k_dense_replace"},
    // Choosing among all groups is choosing among none, and the runtime aborts on it.
    {"uses_groups", "n_group == 1 || (topk_group < n_group && topk_method != 'greedy')"},
    {0},
};

static const struct key_rule keys[] = {
    {"expert_feed_forward_length", VALUE_U32, "moe_intermediate_size", .required = true},
    {"expert_shared_count", VALUE_U32, "n_shared_experts ?? 0"},
    {"leading_dense_block_count", VALUE_U32, "dense_layers"},
    {"expert_group_count", VALUE_U32, "uses_groups ? n_group : null"},
    {"expert_group_used_count", VALUE_U32, "uses_groups ? topk_group : null"},
    {"expert_gating_func", VALUE_U32, "find([null, 'softmax', 'sigmoid'], scoring_func)"},
    {"expert_weights_scale", VALUE_F32, "routed_scaling_factor"},
    {"expert_weights_norm", VALUE_BOOL, "norm_topk_prob"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.exp_probs_b.bias",
     "layers.#.mlp.gate.e_score_correction_bias|layers.#.mlp.e_score_correction_bias|"
     "layers.#.mlp.expert_bias",
     .when = "has_experts && (scoring_func == 'sigmoid' || "
             "has('layers.#.mlp.gate.e_score_correction_bias'))"},
    {0},
};

static const struct limit limits[] = {
    {"scoring_func", "scoring_func in ['softmax', 'sigmoid']",
     "llama.cpp scores experts by softmax or sigmoid"},
    {"n_group",
     "!(@expert_group_count > 1) || (experts % n_group == 0 && experts >= 2 * n_group && "
     "topk_group >= 1)",
     "llama.cpp needs equal groups of two or more experts"},
    {"moe_layer_freq", "(moe_layer_freq ?? 1) == 1",
     "llama.cpp expects experts in every layer after the dense ones"},
    {0},
};

const struct family routing_part = {
    .extends = {&shared_experts_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
