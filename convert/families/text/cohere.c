// Attention and the feed-forward network run side by side. transformers rotates adjacent pairs
// here.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rope_theta", "5e5"},
    {"logit_scale", "0.0625"},
    {"tie_word_embeddings", "true"},
    {0},
};

static const struct definition terms[] = {
    {"bias_of_norms", "null"},
    // The runtime knows Command R+, which alone has these norms, by its depth.
    {"has_qk_norm", "layers >= 64"},
    {0},
};

static const struct key_rule keys[] = {
    {"context_length", VALUE_U32, "model_max_length ?? max_position_embeddings", .required = true},
    {"logit_scale", VALUE_F32, "logit_scale"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q_norm", "layers.#.self_attn.q_norm", .when = "has_qk_norm",
     .shape = "heads, key_size"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_norm", .when = "has_qk_norm",
     .shape = "kv_heads, key_size"},
    {"blk.#.ffn_norm", .when = "false"},
    {0},
};

static const struct limit limits[] = {
    {"use_qk_norm", "!use_qk_norm == !has_qk_norm",
     "llama.cpp takes it to be {has_qk_norm ? 'true' : 'false'} in a model of {layers} layers"},
    {0},
};

const struct family cohere_family = {
    .title = "Command R, Aya",
    .architecture = "command-r",
    .classes = "CohereForCausalLM",
    .model_types = "cohere",
    .extends = {&layer_norm_decoder_part, &tied_head_part, &square_attention_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
