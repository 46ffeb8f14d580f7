#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},         {"first_k_dense_replace", "first_last_k_dense_replace ?? 1"},
    {"num_shared_experts", "1"},      {"norm_topk_prob", "true"},
    {"routed_scaling_factor", "2.5"}, {0},
};

static const struct definition terms[] = {
    {"usual_period", "4"},
    {"rope_types", "['llama3']"},
    {0},
};

static const struct key_rule keys[] = {
    {"vocab_size", VALUE_U32, "vocab_size"},
    {"expert_shared_feed_forward_length", VALUE_U32, "moe_intermediate_size * n_shared_experts"},
    {0},
};

static const struct limit limits[] = {
    {"sliding_window", "has_window", "llama.cpp needs this family to have local layers"},
    {0},
};

static const struct drop drops[] = {
    {"mtp.*"},
    {0},
};

const struct family exaone_moe_family = {
    .title = "K-EXAONE",
    .architecture = "exaone-moe",
    .classes = "ExaoneMoeForCausalLM ExaoneMoEForCausalLM",
    .model_types = "exaone_moe",
    .extends = {&decoder_part, &qk_norm_part, &window_part, &routing_part, &own_head_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
    .drops = drops,
};
