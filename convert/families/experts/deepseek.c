#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition defaults[] = {
    {"scoring_func", "'softmax'"},
    {"routed_scaling_factor", "1"},
    {0},
};

static const struct definition terms[] = {
    {"rope_types", "[]"},
    {"bias_of_attention_output", "null"},
    {"bias_of_ffn", "null"},
    {0},
};

static const struct limit limits[] = {
    {"scoring_func", "scoring_func == 'softmax'",
     "llama.cpp always scores this family's experts by softmax"},
    {"norm_topk_prob", "!norm_topk_prob",
     "llama.cpp never normalizes this family's expert weights"},
    {0},
};

const struct family deepseek_family = {
    .title = "DeepSeek MoE",
    .architecture = "deepseek",
    .classes = "DeepseekForCausalLM",
    .model_types = "deepseek",
    .extends = {&llama_family, &routing_part},
    .defaults = defaults,
    .terms = terms,
    .limits = limits,
};
