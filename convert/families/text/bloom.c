#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"hidden_size", "n_embed"},
    {"intermediate_size", "4 * hidden_size"},
    {"num_key_value_heads", "num_attention_heads"},
    {"max_position_embeddings", "seq_length ?? 2048"},
    {"tie_word_embeddings", "true"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "word_embeddings"},
    {"token_embd_norm", "word_embeddings_layernorm", .bias = BIAS_REQUIRED},
    {"output_norm", "ln_f", .bias = BIAS_REQUIRED},
    {"blk.#.attn_norm", "h.#.input_layernorm", .bias = BIAS_REQUIRED},
    {"blk.#.attn_qkv", "h.#.self_attention.query_key_value", "ungrouped", .bias = BIAS_REQUIRED},
    {"blk.#.attn_output", "h.#.self_attention.dense", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_norm", "h.#.post_attention_layernorm", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_up", "h.#.mlp.dense_h_to_4h", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_down", "h.#.mlp.dense_4h_to_h", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"apply_residual_connection_post_layernorm", "!apply_residual_connection_post_layernorm",
     "llama.cpp takes the residual from before the norm"},
    {0},
};

const struct family bloom_family = {
    .title = "BLOOM",
    .architecture = "bloom",
    .classes = "BloomForCausalLM BloomModel",
    .model_types = "bloom",
    .extends = {&text_part, &layer_norm_part, &grouped_qkv_part},
    .defaults = defaults,
    .tensors = tensors,
    .limits = limits,
};
