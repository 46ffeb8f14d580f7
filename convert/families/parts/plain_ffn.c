#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"activations", "['gelu', 'gelu_new', 'gelu_fast', 'gelu_pytorch_tanh']"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate", .when = "false"},
    {0},
};

const struct family plain_ffn_part = {
    .extends = {&gated_ffn_part},
    .terms = terms,
    .tensors = tensors,
};
