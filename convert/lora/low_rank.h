// A matrix plus a product of two thin ones, summed while it is read.
#pragma once

#include "core/stored.h"

// base + scale * left * right
struct low_rank {
    const struct stored *base;  // [rows, columns]
    const struct stored *left;  // [rows, rank]
    const struct stored *right; // [rank, columns]
    float scale;
};

// The caller has checked the shapes.
struct stored *low_rank_new(struct arena *arena, struct low_rank sum);

// NULL if `low_rank_new` did not make the tensor.
const struct low_rank *low_rank_of(const struct stored *stored);
