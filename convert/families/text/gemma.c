#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"vocab_size", "256000"},
    {"hidden_size", "3072"},
    {"intermediate_size", "24576"},
    {"num_hidden_layers", "28"},
    {"num_attention_heads", "16"},
    {"num_key_value_heads", "16"},
    {"head_dim", "256"},
    {"max_position_embeddings", "8192"},
    {"tie_word_embeddings", "true"},
    {"hidden_act", "hidden_activation"},
    {0},
};

static const struct definition terms[] = {
    // Gemma's norms multiply by one plus their weight.
    {"norm_steps", "add(1)"},
    // The first release says "gelu", and means the other.
    {"activations", "['gelu_pytorch_tanh', 'gelu_new', 'gelu']"},
    {0},
};

const struct family gemma_family = {
    .title = "Gemma",
    .architecture = "gemma",
    .classes = "GemmaForCausalLM GemmaModel",
    .model_types = "gemma",
    .extends = {&decoder_part, &tied_head_part},
    .defaults = defaults,
    .terms = terms,
};
