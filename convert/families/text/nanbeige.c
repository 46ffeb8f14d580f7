// Llama, whose layers may all run several times.
#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition terms[] = {
    {"rope_types", "['llama3']"},
    {"bias_of_attention_output", "null"},
    {"bias_of_ffn", "null"},
    {0},
};

static const struct key_rule keys[] = {
    {"num_loops", VALUE_U32, "num_loops || 1"},
    {"skip_loop_final_norm", VALUE_BOOL, "skip_loop_final_norm ?? false"},
    {0},
};

static const struct limit limits[] = {
    {"num_loops", "layers * @num_loops <= 512", "llama.cpp runs at most 512 layers over all loops"},
    {0},
};

const struct family nanbeige_family = {
    .title = "Nanbeige 4.2",
    .architecture = "nanbeige",
    .classes = "NanbeigeForCausalLM",
    .model_types = "nanbeige",
    .extends = {&llama_family},
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
