#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"rope_theta", "1e6"},
    {0},
};

static const struct definition terms[] = {
    {"rope_types", "['longrope', 'su']"},
    {"bias_of_norms", "'required'"},
    {"bias_of_attention_output", "'required'"},
    {"ignored_window", "sliding_window"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {"rope.scaling.original_context_length", VALUE_U32, "rope_context"},
    {"attention.sliding_window", VALUE_U32, "sliding_window ?? 0"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output", "lm_head", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"model_type", "false",
     "llama.cpp runs RMS norms in place of its layer norms, and weighs its experts otherwise",
     .may_be_accepted = true},
    {0},
};

const struct family phi_moe_family = {
    .title = "Phi-3.5 MoE",
    .architecture = "phimoe",
    .classes = "PhiMoEForCausalLM",
    .model_types = "phimoe",
    .extends = {&decoder_part, &experts_part, &square_attention_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
