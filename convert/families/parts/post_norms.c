#include "convert/families/parts/parts.h"

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_norm", .when = "false"},
    {"blk.#.ffn_norm", .when = "false"},
    {"blk.#.post_attention_norm", "layers.#.post_attention_layernorm"},
    {"blk.#.post_ffw_norm", "layers.#.post_feedforward_layernorm"},
    {0},
};

const struct family post_norms_part = {
    .tensors = tensors,
};
