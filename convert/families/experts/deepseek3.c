#include "convert/families/parts/parts.h"

extern const struct family deepseek2_family;

static const struct definition defaults[] = {
    {"scoring_func", "'sigmoid'"},
    {"routed_scaling_factor", "2.5"},
    {"norm_topk_prob", "true"},
    {"n_shared_experts", "1"},
    {"first_k_dense_replace", "3"},
    {"n_group", "8"},
    {"topk_group", "4"},
    {0},
};

const struct family deepseek3_family = {
    .title = "DeepSeek V3 and Kimi K2",
    .architecture = "deepseek2",
    .classes = "DeepseekV3ForCausalLM",
    .model_types = "deepseek_v3 kimi_k2",
    .extends = {&deepseek2_family},
    .defaults = defaults,
};
