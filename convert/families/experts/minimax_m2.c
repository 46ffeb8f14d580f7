#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"rope_theta", "5e6"},
    {"moe_intermediate_size", "intermediate_size"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "rotary_dim ?? head_size * rope_fraction // 1"},
    {"expert_gating_func", VALUE_U32, "2"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q_norm", "layers.#.self_attn.q_norm", .shape = "query_rows"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_norm", .shape = "key_rows"},
    {"blk.#.exp_probs_b.bias", "layers.#.mlp.e_score_correction_bias"},
    {0},
};

static const struct limit limits[] = {
    {"scoring_func", "(scoring_func ?? 'sigmoid') == 'sigmoid'",
     "this family is converted only with sigmoid"},
    {0},
};

const struct family minimax_m2_family = {
    .title = "MiniMax M2",
    .architecture = "minimax-m2",
    .classes = "MiniMaxM2ForCausalLM",
    .model_types = "minimax_m2",
    .extends = {&decoder_part, &experts_part, &own_head_part},
    .defaults = defaults,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
