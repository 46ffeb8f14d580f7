#include "convert/families/parts/parts.h"

#define INDEXER .when = "has_indexer"

static const struct tensor_rule tensors[] = {
    {"blk.#.indexer.q_proj", "layers.#.self_attn.indexer.q_proj", INDEXER,
     .shape = "indexer_heads * indexer_size, width", .type = "F32"},
    {"blk.#.indexer.k_proj", "layers.#.self_attn.indexer.k_proj", INDEXER,
     .shape = "indexer_size, width", .type = "F32"},
    {"blk.#.indexer.q_norm", "layers.#.self_attn.indexer.q_norm", "norm_steps", INDEXER,
     .shape = "indexer_size"},
    {"blk.#.indexer.k_norm", "layers.#.self_attn.indexer.k_norm", "norm_steps", INDEXER,
     .shape = "indexer_size"},
    {0},
};

const struct family split_indexer_part = {
    .extends = {&indexer_sizes_part},
    .tensors = tensors,
};
