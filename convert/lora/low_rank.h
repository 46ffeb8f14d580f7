// A matrix plus a product of two thin ones, summed while it is read.
#pragma once

#include "core/tensors/stored.h"

// base + scale * left * right. All three may have a first axis more, for experts.
struct low_rank {
    const struct stored *base;  // [rows, columns]
    const struct stored *left;  // [rows, rank]
    const struct stored *right; // [rank, columns]
    float scale;
};

// Whether the shapes agree, and the base is not a sum already.
bool low_rank_fits(const struct low_rank *sum);

static inline int64_t low_rank_rank(const struct low_rank *sum) {
    return sum->left->shape[sum->left->rank - 1];
}

// The sum fits.
struct stored *low_rank_new(struct arena *arena, struct low_rank sum);

// NULL if `low_rank_new` did not make the tensor.
const struct low_rank *low_rank_of(const struct stored *stored);
