#include "convert/families/parts/parts.h"

extern const struct family mistral_family;

static const struct definition defaults[] = {
    {"head_dim", "model_type == 'ministral3' ? 128 : null"},
    {0},
};

static const struct definition terms[] = {
    {"yarn_damping", "is_yarn ? rope.mscale_all_dim : null"},
    {"yarn_runtime_gain", "yarn_usual_gain / (1 + (yarn_usual_gain - 1) * (yarn_damping ?? 0))"},
    {"reads_yarn_betas", "true"},
    {"temperature", "rope.llama_4_scaling_beta"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.scaling.original_context_length", VALUE_U32,
     "is_yarn || is_longrope || temperature ? rope_context : null"},
    {"rope.scaling.yarn_log_multiplier", VALUE_F32, "yarn_damping"},
    {"attention.temperature_scale", VALUE_F32, "temperature"},
    {0},
};

const struct family mistral3_family = {
    .title = "Mistral 3 and Ministral 3",
    .architecture = "mistral3",
    .classes = "Mistral3ForConditionalGeneration Ministral3ForCausalLM",
    .model_types = "ministral3",
    .extends = {&mistral_family},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
};
