#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition defaults[] = {
    {"intermediate_size", "14336"},
    {"num_key_value_heads", "8"},
    {"max_position_embeddings", "131072"},
    {0},
};

static const struct definition terms[] = {
    {"ignored_window", "sliding_window"},
    {0},
};

const struct family mistral_family = {
    .title = "Mistral",
    .architecture = "llama",
    .classes = "MistralForCausalLM MistralModel",
    .model_types = "mistral",
    .extends = {&llama_family},
    .defaults = defaults,
    .terms = terms,
};
