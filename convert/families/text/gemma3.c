#include "convert/families/parts/parts.h"

extern const struct family gemma2_family;

static const struct definition defaults[] = {
    {"vocab_size", "262208"},
    {"max_position_embeddings", "131072"},
    {"rope_theta", "1e6"},
    {"rope_local_base_freq", "1e4"},
    {"attn_logit_softcapping", "null"},
    {"final_logit_softcapping", "null"},
    {0},
};

static const struct definition terms[] = {
    {"usual_period", "6"},
    {"layers_of_27b", "62"},
    {"query_steps", "same()"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.sliding_window", VALUE_U32, "has_window ? sliding_window : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q_norm", "layers.#.self_attn.q_norm",
     "query_gain == 1 ? norm_steps : scale(query_gain, query_gain)"},
    {"output", "lm_head", .when = "has('lm_head') || !(is_tied || @pooling_type)"},
    {0},
};

static const struct limit limits[] = {
    {"tie_word_embeddings", LIFTED},
    {"attn_logit_softcapping", "!attn_logit_softcapping",
     "llama.cpp does not cap this family's scores"},
    {"final_logit_softcapping", LIFTED},
    {0},
};

const struct family gemma3_family = {
    .title = "Gemma 3",
    .architecture = "gemma3",
    .classes = "Gemma3ForCausalLM Gemma3ForConditionalGeneration Gemma3TextModel",
    .model_types = "gemma3_text",
    .extends = {&gemma2_family, &qk_norm_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
