#include "convert/families/parts/parts.h"

// Whatever the setting's name, these are layer norms.
static const struct definition defaults[] = {
    {"layer_norm_eps", "rms_norm_eps"},
    {"rms_norm_eps", "1e-5"},
    {0},
};

const struct family orion_family = {
    .title = "Orion",
    .architecture = "orion",
    .classes = "OrionForCausalLM",
    .model_types = "orion",
    .extends = {&layer_norm_decoder_part, &own_head_part, &square_attention_part, &whole_rope_part},
    .defaults = defaults,
};
