// Stored tensors whose elements are those of others, in another order.
#pragma once

#include "convert/containers/dtype.h"
#include "core/tensors/view.h"

// A tensor in the shape of `view`, which lies inside an array of whole-byte elements. It is itself
// an array if the elements are consecutive.
struct stored *strided_new(struct arena *arena, const char *name, struct view view);

// A matrix with its axes swapped; NULL if it is neither an array nor made by `strided_new`.
struct stored *transposed_new(struct arena *arena, const char *name, const struct stored *matrix);

// The dtype of an array or of a tensor that `strided_new` made; NULL for any other.
const struct dtype *element_dtype(const struct stored *stored);

#define JOINED_MAX_PARTS 3

// Some rows of a vector or a matrix.
struct row_range {
    const struct stored *stored;
    int64_t first;
    int64_t count;
};

// Ranges of equal width, one below another.
struct stored *joined_new(struct arena *arena, const char *name, const struct row_range *parts,
                          size_t part_count);
