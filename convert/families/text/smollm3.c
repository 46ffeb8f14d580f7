#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition defaults[] = {
    {"num_key_value_heads", "4"},
    {"rope_theta", "2e6"},
    {"tie_word_embeddings", "true"},
    {"use_sliding_window", "false"},
    {0},
};

static const struct definition terms[] = {
    {"ignored_window", "use_sliding_window ? sliding_window : null"},
    {"rope_types", "[]"},
    {"bias_of_attention_output", "null"},
    {"bias_of_ffn", "null"},
    {"has_rope", "no_rope_layers[layer] ?? (layer + 1) % (no_rope_layer_interval ?? 4)"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.rope_pattern", VALUE_BOOL, "each_layer(has_rope)"},
    {0},
};

static const struct limit limits[] = {
    {"no_rope_layers", "all(each_layer(!has_rope == ((layer + 1) % 4 == 0)))",
     "llama.cpp leaves the positions out of every fourth layer"},
    {0},
};

const struct family smollm3_family = {
    .title = "SmolLM3",
    .architecture = "smollm3",
    .classes = "SmolLM3ForCausalLM",
    .model_types = "smollm3",
    .extends = {&llama_family},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
