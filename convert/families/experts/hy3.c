#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"rms_norm_eps", "1e-5"},
    {"first_k_dense_replace", "1"},
    {"n_shared_experts", "num_shared_experts ?? 1"},
    {"norm_topk_prob", "route_norm ?? true"},
    {"routed_scaling_factor", "router_scaling_factor ?? 2.826"},
    {0},
};

static const struct definition terms[] = {
    {"runs_fused_experts", "true"},
    {"has_experts", "layer >= (@leading_dense_block_count ?? dense_layers)"},
    {0},
};

static const struct key_rule keys[] = {
    {"expert_shared_feed_forward_length", VALUE_U32, "moe_intermediate_size * n_shared_experts"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.exp_probs_b.bias", .when = "false"},
    {"blk.#.exp_probs_b", "layers.#.mlp.expert_bias|layers.#.mlp.e_score_correction_bias",
     .when = "has_experts", .shape = "experts", .bare = true},
    {0},
};

static const struct rename renames[] = {
    {".mlp.router.gate.", ".mlp.gate."},
    {".shared_mlp.", ".shared_experts."},
    {".final_layernorm.", ".shared_head.norm."},
    {0},
};

const struct family hy3_family = {
    .title = "Hy3",
    .architecture = "hy_v3",
    .classes = "HYV3ForCausalLM",
    .model_types = "hy_v3",
    .extends = {&decoder_part, &qk_norm_part, &routing_part, &prediction_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .renames = renames,
};
