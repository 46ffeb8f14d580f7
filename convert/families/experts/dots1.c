#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"ignored_window", "'sliding_attention' in layer_types ? sliding_window : null"},
    {0},
};

static const struct limit limits[] = {
    {"num_key_value_heads", "kv_heads == heads", "llama.cpp needs as many as there are heads"},
    {"n_shared_experts", "n_shared_experts > 0",
     "llama.cpp needs this family to have shared experts"},
    {0},
};

const struct family dots1_family = {
    .title = "dots.llm1",
    .architecture = "dots1",
    .classes = "Dots1ForCausalLM",
    .model_types = "dots1",
    .extends = {&decoder_part, &qk_norm_part, &routing_part, &own_head_part},
    .terms = terms,
    .limits = limits,
};
