#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"num_hidden_layers", "n_layer ?? n_layers ?? num_layers"},
    {"max_position_embeddings", "n_positions ?? n_ctx ?? max_sequence_length ?? model_max_length"},
    {"hidden_size", "n_embd ?? d_model"},
    {"num_attention_heads", "n_head ?? n_heads"},
    {0},
};

static const struct definition terms[] = {
    // A wrapper and its language model may each say so.
    {"is_tied", "root.tie_word_embeddings || tie_word_embeddings"},
    {"head_size", "head_dim ?? hidden_size // num_attention_heads"},
    {0},
};

static const struct key_rule keys[] = {
    {"block_count", VALUE_U32, "num_hidden_layers", .required = true},
    {"context_length", VALUE_U32, "max_position_embeddings", .required = true},
    {"embedding_length", VALUE_U32, "hidden_size", .required = true},
    {"feed_forward_length", VALUE_U32, "intermediate_size", .required = true},
    {"attention.head_count", VALUE_U32, "num_attention_heads", .required = true},
    {"attention.head_count_kv", VALUE_U32, "num_key_value_heads"},
    {"attention.key_length", VALUE_U32, "head_dim"},
    {"attention.value_length", VALUE_U32, "head_dim"},
    {"attention.causal", VALUE_BOOL,
     "is_causal == false || use_bidirectional_attention == true ? false : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "embed_tokens"},
    {"output_norm", "norm", "norm_steps", .bias = "bias_of_norms"},
    // Embedding models are often published without their head.
    {"output", "lm_head", .when = "has('lm_head') || !(is_tied || @pooling_type)"},
    {0},
};

static const struct limit limits[] = {
    {"num_hidden_layers", "layers >= 1 && layers <= 512", "llama.cpp runs from 1 to 512 layers"},
    {0},
};

static const struct drop drops[] = {
    {"vision*", .is_tower = true},       {"visual.*", .is_tower = true},
    {"audio*", .is_tower = true},        {"embed_vision.*", .is_tower = true},
    {"embed_audio.*", .is_tower = true}, {"*projector*", .is_tower = true},
    {"connector.*", .is_tower = true},   {"mlp1.*", .is_tower = true},
    {"image_newline", .is_tower = true}, {0},
};

const struct family text_part = {
    .extends = {&model_part, &pooling_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
};
