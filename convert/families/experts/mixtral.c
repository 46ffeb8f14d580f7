#include "convert/families/parts/parts.h"

extern const struct family mistral_family;

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"rope_theta", "1e6"},
    {"num_local_experts", "8"},
    {"num_experts_per_tok", "2"},
    {0},
};

const struct family mixtral_family = {
    .title = "Mixtral",
    .architecture = "llama",
    .classes = "MixtralForCausalLM",
    .model_types = "mixtral",
    .extends = {&mistral_family, &experts_part},
    .defaults = defaults,
};
