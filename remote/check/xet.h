// The Hub's Xet hash of a file, as Hugging Face's Xet specification defines it. A file is cut into
// chunks where its content says, so cutting that starts anywhere soon falls into step with cutting
// that started at the beginning. The chunks' hashes are the leaves of a tree.
#pragma once

#include "remote/check/blake3.h"
#include "remote/digest.h"

#define XET_LEAST_CHUNK ((size_t)8 << 10)
#define XET_MOST_CHUNK BLAKE3_MOST_BYTES

#define XET_MOST_CHILDREN 9
#define XET_MOST_LEVELS 40

// A chunk, or a part of the tree.
struct xet_node {
    struct blake3 hash;
    uint64_t size;
};

// The nodes that have no parent yet. It starts as zeros.
struct xet_tree {
    struct xet_node open[XET_MOST_LEVELS][XET_MOST_CHILDREN];
    size_t counts[XET_MOST_LEVELS];
    size_t top;
};

// The chunk that starts at `data`. `size` is at least XET_MOST_CHUNK, unless the file ends there.
struct xet_node xet_chunk(const uint8_t *data, size_t size);

void xet_add(struct xet_tree *tree, struct xet_node chunk);
// The hash of a file of one chunk or more.
struct digest xet_finish(struct xet_tree *tree);

extern const uint64_t xet_gear_table[256];
