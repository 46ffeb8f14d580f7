// The second layer of a tensor: a strided view of a stored tensor's elements. Reshaping, slicing
// and permuting a view moves no data. Axes are numbered slowest first, as in PyTorch.
#pragma once

#include "core/tensors/stored.h"

#define VIEW_MAX_RANK STORED_MAX_RANK

// Yields, in row-major order of `size`, the elements at offset + sum(index * stride).
struct view {
    const struct stored *stored; // NULL for zeros
    int64_t offset;
    int rank;
    int64_t size[VIEW_MAX_RANK];
    int64_t stride[VIEW_MAX_RANK]; // not negative
};

// The whole of a stored tensor, in its own shape.
struct view view_of(const struct stored *stored);
struct view view_of_zeros(int64_t count);
// Generated values, such as rope factors. Keeps a pointer to them.
struct view view_of_values(struct arena *arena, const float *values, int64_t count);

int64_t view_count(const struct view *view);

// The callers below have checked the shapes: sizes divide, and slices lie inside their axis.

// Splits an axis in two: [size] becomes [outer, size / outer].
struct view view_split(struct view view, int axis, int64_t outer);
// Keeps the indices [first, first + count) of an axis.
struct view view_slice(struct view view, int axis, int64_t first, int64_t count);
struct view view_swap(struct view view, int axis_a, int axis_b);

// The same elements in the same order, over the fewest axes; at least one.
struct view view_simplify(struct view view);

// How many stored elements lie from the view's first to its furthest, both included.
int64_t view_reach(const struct view *view);

// The elements [first, first + count) of a view, as simplified views that follow one another.
#define VIEW_MAX_PARTS (2 * VIEW_MAX_RANK)
size_t view_cut(struct view view, int64_t first, int64_t count, struct view parts[VIEW_MAX_PARTS]);
