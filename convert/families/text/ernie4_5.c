// transformers rotates adjacent pairs in this family, as the runtime does.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},   {"num_key_value_heads", "2"},    {"rms_norm_eps", "1e-5"},
    {"rope_theta", "5e5"}, {"tie_word_embeddings", "true"}, {0},
};

static const struct limit limits[] = {
    {"use_bias", "!use_bias", "llama.cpp has no biases for this family"},
    {0},
};

static const struct rename renames[] = {
    {"^ernie.", ""},
    {0},
};

const struct family ernie4_5_family = {
    .title = "ERNIE 4.5",
    .architecture = "ernie4_5",
    .classes = "Ernie4_5ForCausalLM Ernie4_5_ForCausalLM",
    .model_types = "ernie4_5",
    .extends = {&decoder_part, &whole_rope_part},
    .defaults = defaults,
    .limits = limits,
    .renames = renames,
};
