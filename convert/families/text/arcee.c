#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {0},
};

static const struct definition terms[] = {
    {"activations", "['relu2']"},
    {"rope_types", "['llama3']"},
    {"bias_of_attention_output", "null"},
    {"bias_of_ffn", "null"},
    {0},
};

const struct family arcee_family = {
    .title = "Arcee",
    .architecture = "arcee",
    .classes = "ArceeForCausalLM",
    .model_types = "arcee",
    .extends = {&llama_family, &plain_ffn_part},
    .defaults = defaults,
    .terms = terms,
};
