#include "convert/families/parts/parts.h"

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q", "layers.#.self_attn.qkv_proj",
     "part(0, 0, query_rows, key_rows, value_rows) | query_steps"},
    {"blk.#.attn_k", "layers.#.self_attn.qkv_proj",
     "part(0, 1, query_rows, key_rows, value_rows) | key_steps"},
    {"blk.#.attn_v", "layers.#.self_attn.qkv_proj", "part(0, 2, query_rows, key_rows, value_rows)"},
    {0},
};

const struct family packed_qkv_part = {
    .tensors = tensors,
};
