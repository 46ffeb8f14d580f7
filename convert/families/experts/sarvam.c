#include "convert/families/parts/parts.h"

extern const struct family ling2_family;

static const struct definition defaults[] = {
    {"partial_rotary_factor", "1"},
    {0},
};

const struct family sarvam_family = {
    .title = "Sarvam MoE",
    .architecture = "bailingmoe2",
    .classes = "SarvamMoEForCausalLM modeling_sarvam_moe.SarvamMoEForCausalLM",
    .model_types = "sarvam_moe",
    .extends = {&ling2_family},
    .defaults = defaults,
};
