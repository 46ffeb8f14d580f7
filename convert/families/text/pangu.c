#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition terms[] = {
    {"permutes_rope", "false"},
    {"rope_types", "[]"},
    {"bias_of_attention_output", "'required'"},
    {"bias_of_ffn", "null"},
    {0},
};

const struct family pangu_family = {
    .title = "openPangu Embedded",
    .architecture = "pangu-embedded",
    .classes = "PanguEmbeddedForCausalLM",
    .model_types = "PanguEmbedded",
    .extends = {&llama_family},
    .terms = terms,
};
