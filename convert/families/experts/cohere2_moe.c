#include "convert/families/parts/parts.h"

extern const struct family cohere2_family;

static const struct definition defaults[] = {
    {"rms_norm_eps", "null"},
    {"moe_intermediate_size", "intermediate_size"},
    {"scoring_func", "expert_selection_fn ?? 'softmax'"},
    {"norm_topk_prob", "true"},
    {0},
};

static const struct definition terms[] = {
    {"shared_width", "@expert_shared_feed_forward_length ?? 0"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "prefix_dense_intermediate_size ?? intermediate_size",
     .required = true},
    {"attention.layer_norm_rms_epsilon", VALUE_F32, "rms_norm_eps"},
    {"expert_shared_feed_forward_length", VALUE_U32,
     "intermediate_size * n_shared_experts || null"},
    // The softmax is taken over the chosen experts alone.
    {"expert_weights_norm", VALUE_BOOL, "scoring_func == 'softmax' || norm_topk_prob"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.exp_probs_b.bias", .when = "false"},
    {0},
};

static const struct limit limits[] = {
    {"head_dim", LIFTED},
    {"shared_expert_combination_strategy",
     "!n_shared_experts || (shared_expert_combination_strategy ?? 'average') == 'average'",
     "llama.cpp averages shared and routed experts"},
    {"prefix_dense_sliding_window_pattern",
     "!dense_layers || (prefix_dense_sliding_window_pattern ?? 1) == 1",
     "llama.cpp has rope in every dense layer"},
    {0},
};

const struct family cohere2_moe_family = {
    .title = "Command A+, North",
    .architecture = "cohere2moe",
    .classes = "Cohere2MoeForCausalLM",
    .model_types = "cohere2_moe",
    .extends = {&cohere2_family, &window_list_part, &routing_part, &prediction_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
