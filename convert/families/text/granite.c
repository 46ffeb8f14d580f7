#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition defaults[] = {
    {"attention_multiplier", "1"},
    {"embedding_multiplier", "1"},
    {"residual_multiplier", "1"},
    {"logits_scaling", "1"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.scale", VALUE_F32, "attention_multiplier"},
    {"embedding_scale", VALUE_F32, "embedding_multiplier"},
    {"residual_scale", VALUE_F32, "residual_multiplier"},
    {"logit_scale", VALUE_F32, "logits_scaling", .required = true},
    {0},
};

static const struct limit limits[] = {
    {"attention_multiplier", "attention_multiplier != 0", "llama.cpp takes 0 to mean no factor"},
    {"embedding_multiplier", "embedding_multiplier != 0", "llama.cpp takes 0 to mean no factor"},
    {"residual_multiplier", "residual_multiplier != 0", "llama.cpp takes 0 to mean no factor"},
    {"logits_scaling", "logits_scaling != 0", "the logits are divided by it"},
    {0},
};

const struct family granite_family = {
    .title = "Granite 3 and 4",
    .architecture = "granite",
    .classes = "GraniteForCausalLM GraniteModel",
    .model_types = "granite",
    .extends = {&llama_family},
    .defaults = defaults,
    .keys = keys,
    .limits = limits,
};
