#include "convert/families/parts/parts.h"

extern const struct family deepseek2_family;

static const struct definition defaults[] = {
    {"norm_topk_prob", "true"},
    {"n_shared_experts", "1"},
    {0},
};

static const struct definition terms[] = {
    {"temperature", "rope.llama_4_scaling_beta"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.temperature_scale", VALUE_F32, "temperature"},
    {"attention.temperature_length", VALUE_U32, "temperature ? rope_context : null"},
    {0},
};

static const struct limit limits[] = {
    {"rope.mscale_all_dim",
     "!is_yarn || (rope.mscale_all_dim == 1 && (rope.mscale ?? 1) == 1 && !rope.attention_factor)",
     "llama.cpp's YaRN for this family needs it and mscale to be 1, with no attention_factor"},
    {0},
};

const struct family mistral4_family = {
    .title = "Mistral 4",
    .architecture = "mistral4",
    .classes = "Mistral3ForConditionalGeneration Mistral4ForCausalLM",
    .model_types = "mistral4",
    .when = "model_type == 'mistral4'",
    .extends = {&deepseek2_family},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
