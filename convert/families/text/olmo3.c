#include "convert/families/parts/parts.h"

extern const struct family olmo2_family;

static const struct definition defaults[] = {
    {"rope_theta", "5e5"},
    {"sliding_window", "4096"},
    {0},
};

static const struct definition terms[] = {
    {"usual_period", "4"},
    {0},
};

static const struct limit limits[] = {
    {"local_rope.rope_theta", "(local_rope.rope_theta ?? rope_base) == rope_base",
     "llama.cpp uses one base in all layers, here {rope_base}"},
    {0},
};

const struct family olmo3_family = {
    .title = "OLMo 3",
    .architecture = "olmo2",
    .classes = "Olmo3ForCausalLM",
    .model_types = "olmo3",
    .extends = {&olmo2_family, &window_part},
    .defaults = defaults,
    .terms = terms,
    .limits = limits,
};
