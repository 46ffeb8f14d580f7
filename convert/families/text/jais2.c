#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"activations", "['relu2']"},
    {"bias_of_qkv", BIAS_REQUIRED},
    {"bias_of_attention_output", BIAS_REQUIRED},
    {"bias_of_ffn", BIAS_REQUIRED},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {0},
};

static const struct limit limits[] = {
    {"num_key_value_heads", "kv_heads == heads", "llama.cpp needs as many as there are heads"},
    {0},
};

const struct family jais2_family = {
    .title = "Jais 2",
    .architecture = "jais2",
    .classes = "Jais2ForCausalLM",
    .model_types = "jais2",
    .extends = {&layer_norm_decoder_part, &plain_ffn_part, &square_attention_part,
                &whole_rope_part},
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
