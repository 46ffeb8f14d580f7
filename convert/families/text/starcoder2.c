#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"num_key_value_heads", "2"},
    {"tie_word_embeddings", "true"},
    {0},
};

static const struct definition terms[] = {
    {"bias_of_attention_output", BIAS_REQUIRED},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_up", "layers.#.mlp.c_fc", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_down", "layers.#.mlp.c_proj", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"use_bias", "use_bias != false", "llama.cpp needs this family to have biases"},
    {0},
};

const struct family starcoder2_family = {
    .title = "StarCoder2",
    .architecture = "starcoder2",
    .classes = "Starcoder2ForCausalLM",
    .model_types = "starcoder2",
    .extends = {&layer_norm_decoder_part, &plain_ffn_part, &square_attention_part,
                &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .tensors = tensors,
    .limits = limits,
};
