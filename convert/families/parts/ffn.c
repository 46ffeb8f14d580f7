#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    // The names of the one activation that the runtime has for the family.
    {"activations", "['silu', 'swish']"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_norm", "layers.#.post_attention_layernorm", "norm_steps", .bias = "bias_of_norms"},
    {"blk.#.ffn_gate", "layers.#.mlp.gate_proj", .when = "has_dense_ffn", .bias = "bias_of_ffn"},
    {"blk.#.ffn_up", "layers.#.mlp.up_proj", .when = "has_dense_ffn", .bias = "bias_of_ffn"},
    {"blk.#.ffn_down", "layers.#.mlp.down_proj", .when = "has_dense_ffn", .bias = "bias_of_ffn"},
    {0},
};

static const struct limit limits[] = {
    {"hidden_act", "!hidden_act || hidden_act in activations",
     "llama.cpp always runs this family with {activations[0]}"},
    {0},
};

const struct family gated_ffn_part = {
    .extends = {&model_part},
    .terms = terms,
    .tensors = tensors,
    .limits = limits,
};
