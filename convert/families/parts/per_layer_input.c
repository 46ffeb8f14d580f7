#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"hidden_size_per_layer_input", "256"},
    {0},
};

static const struct definition terms[] = {
    {"per_layer_width", "@embedding_length_per_layer_input"},
    {0},
};

static const struct key_rule keys[] = {
    {"embedding_length_per_layer_input", VALUE_U32, "hidden_size_per_layer_input ?? 0"},
    {0},
};

static const struct tensor_rule tensors[] = {
    // Image and audio tokens have no rows in the checkpoint.
    {"per_layer_token_embd", "embed_tokens_per_layer", "pad(vocabulary)", "per_layer_width",
     .shape = "vocabulary, layers * per_layer_width"},
    {"per_layer_model_proj", "per_layer_model_projection", .when = "per_layer_width",
     .shape = "layers * per_layer_width, width"},
    {"per_layer_proj_norm", "per_layer_projection_norm", .when = "per_layer_width",
     .shape = "per_layer_width"},
    {"blk.#.inp_gate", "layers.#.per_layer_input_gate", .when = "per_layer_width",
     .shape = "per_layer_width, width"},
    {"blk.#.proj", "layers.#.per_layer_projection", .when = "per_layer_width",
     .shape = "width, per_layer_width"},
    {"blk.#.post_norm", "layers.#.post_per_layer_input_norm", .when = "per_layer_width",
     .shape = "width"},
    {0},
};

const struct family per_layer_input_part = {
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
