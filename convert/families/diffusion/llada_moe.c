#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"moe_intermediate_size", "expert_intermediate_size"},
    {"intermediate_size", "dense_intermediate_size"},
    {0},
};

static const struct definition terms[] = {
    {"shifts_logits", "false"},
    {0},
};

static const struct limit limits[] = {
    {"norm_topk_prob", "!norm_topk_prob",
     "llama.cpp never normalizes this family's expert weights"},
    {0},
};

const struct family llada_moe_family = {
    .title = "LLaDA MoE",
    .architecture = "llada-moe",
    .classes = "LLaDAMoEModel LLaDAMoEModelLM",
    .extends = {&decoder_part, &qk_norm_part, &experts_part, &diffusion_part, &own_head_part,
                &square_attention_part},
    .defaults = defaults,
    .terms = terms,
    .limits = limits,
};
