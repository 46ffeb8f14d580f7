#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"hidden_size", "n_embed"},
    {"max_position_embeddings", "2048"},
    {"intermediate_size", "ffn_hidden_size ?? 4 * hidden_size"},
    {"hidden_act", "activation"},
    {"tie_word_embeddings", "true"},
    {"multi_query", "true"},
    // The first release of the 40B model has only this setting.
    {"new_decoder_architecture", "n_head_kv != null"},
    {0},
};

static const struct definition terms[] = {
    {"num_key_value_heads", "new_decoder_architecture ? num_kv_heads ?? n_head_kv ?? "
                            "num_attention_heads : multi_query ? 1 : num_attention_heads"},
    {"has_two_norms", "(num_ln_in_parallel_attn ?? (new_decoder_architecture ? 2 : 1)) == 2"},
    {0},
};

static const struct key_rule keys[] = {
    {"tensor_data_layout", VALUE_STRING, "'jploski'"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "word_embeddings"},
    {"output_norm", "ln_f", .bias = BIAS_REQUIRED},
    {"blk.#.attn_norm", "h.#.{has_two_norms ? 'ln_mlp' : 'input_layernorm'}",
     .bias = BIAS_REQUIRED},
    {"blk.#.attn_norm_2", "h.#.ln_attn", .when = "has_two_norms", .bias = BIAS_REQUIRED,
     .shape = "width"},
    {"blk.#.attn_qkv", "h.#.self_attention.query_key_value", "ungrouped"},
    {"blk.#.attn_output", "h.#.self_attention.dense"},
    {"blk.#.ffn_norm", .when = "false"},
    {"blk.#.ffn_up", "h.#.mlp.dense_h_to_4h"},
    {"blk.#.ffn_down", "h.#.mlp.dense_4h_to_h"},
    {0},
};

static const struct limit limits[] = {
    {"alibi", "!alibi", "llama.cpp always runs this family with rotary positions"},
    {"parallel_attn", "parallel_attn != false",
     "llama.cpp always runs attention beside the feed-forward network"},
    {"bias", "!bias", "llama.cpp has no biases for this family's matrices"},
    {0},
};

const struct family falcon_family = {
    .title = "Falcon",
    .architecture = "falcon",
    .classes = "FalconForCausalLM RWForCausalLM",
    .model_types = "falcon",
    .extends = {&layer_norm_decoder_part, &plain_ffn_part, &grouped_qkv_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
