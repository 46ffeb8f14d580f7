#include "convert/families/parts/parts.h"

extern const struct family gemma_family;

static const struct definition defaults[] = {
    {"hidden_size", "2304"},           {"intermediate_size", "9216"},
    {"num_hidden_layers", "26"},       {"num_attention_heads", "8"},
    {"num_key_value_heads", "4"},      {"query_pre_attn_scalar", "256"},
    {"sliding_window", "4096"},        {"attn_logit_softcapping", "50"},
    {"final_logit_softcapping", "30"}, {0},
};

static const struct definition terms[] = {
    // The runtime knows the 27B model, which scales attention in its own way, by its depth.
    {"layers_of_27b", "46"},
    {"runtime_scalar", "layers == layers_of_27b ? width // heads : key_size"},
    // Any other scale is folded into the queries.
    {"query_gain", "pow(runtime_scalar / query_pre_attn_scalar, 0.5)"},
    {"query_steps", "query_gain == 1 ? same() : scale(query_gain)"},
    {0},
};

static const struct key_rule keys[] = {
    // Without the key, the runtime would assume a window.
    {"attention.sliding_window", VALUE_U32,
     "has_window ? sliding_window : max_position_embeddings"},
    {"attn_logit_softcapping", VALUE_F32, "attn_logit_softcapping"},
    {"final_logit_softcapping", VALUE_F32, "final_logit_softcapping"},
    {0},
};

static const struct limit limits[] = {
    {"query_pre_attn_scalar", "query_pre_attn_scalar > 0", "it must be above 0"},
    {"attn_logit_softcapping", "attn_logit_softcapping > 0",
     "llama.cpp always caps Gemma 2's scores"},
    {"final_logit_softcapping", "final_logit_softcapping > 0",
     "llama.cpp always caps Gemma 2's logits"},
    {0},
};

const struct family gemma2_family = {
    .title = "Gemma 2",
    .architecture = "gemma2",
    .classes = "Gemma2ForCausalLM Gemma2Model",
    .model_types = "gemma2",
    .extends = {&gemma_family, &window_part, &sandwich_norms_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
