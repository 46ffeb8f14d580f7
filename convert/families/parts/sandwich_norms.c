#include "convert/families/parts/parts.h"

static const struct tensor_rule tensors[] = {
    {"blk.#.post_attention_norm", "layers.#.post_attention_layernorm", "norm_steps"},
    {"blk.#.ffn_norm", "layers.#.pre_feedforward_layernorm", "norm_steps"},
    {"blk.#.post_ffw_norm", "layers.#.post_feedforward_layernorm", "norm_steps"},
    {0},
};

const struct family sandwich_norms_part = {
    .tensors = tensors,
};
