#include "convert/families/parts/parts.h"

extern const struct family granite_family;

static const struct definition defaults[] = {
    {"tie_word_embeddings", "true"},
    {"scale_emb", "1"},
    {"scale_depth", "1"},
    {"dim_model_base", "1"},
    {0},
};

// Granite's factors, under other names.
static const struct definition terms[] = {
    {"attention_multiplier", "null"},
    {"embedding_multiplier", "scale_emb"},
    {"residual_multiplier", "scale_depth / pow(num_hidden_layers, 0.5)"},
    {"logits_scaling", "hidden_size / dim_model_base"},
    {0},
};

static const struct key_rule keys[] = {
    {"logit_scale", VALUE_F32, "logits_scaling"},
    {0},
};

static const struct limit limits[] = {
    {"num_experts", "!num_experts", "only the dense models of this family are supported"},
    {0},
};

const struct family minicpm_family = {
    .title = "MiniCPM 1, 2 and 4",
    .architecture = "minicpm",
    .classes = "MiniCPMForCausalLM",
    .model_types = "minicpm",
    .extends = {&granite_family},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
