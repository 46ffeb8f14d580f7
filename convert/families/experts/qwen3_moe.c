#include "convert/families/parts/parts.h"

extern const struct family qwen3_family;

static const struct definition defaults[] = {
    {"head_dim", "null"},
    {0},
};

static const struct limit limits[] = {
    {"norm_topk_prob", "norm_topk_prob",
     "llama.cpp always normalizes this family's expert weights"},
    {0},
};

const struct family qwen3_moe_family = {
    .title = "Qwen3 MoE",
    .architecture = "qwen3moe",
    .classes = "Qwen3MoeForCausalLM",
    .model_types = "qwen3_moe",
    .extends = {&qwen3_family, &experts_part},
    .defaults = defaults,
    .limits = limits,
};
