// A tensor on its way from a checkpoint to a model: a list of views, whose values are read only
// when the stream runs. None is changed once it is made.
#pragma once

#include "core/tensors/model.h"

struct shape {
    int rank;
    int64_t size[VIEW_MAX_RANK]; // slowest first
};

struct lazy_tensor {
    struct shape shape;
    struct piece *pieces; // their values, one after another, are the tensor's in row-major order
    size_t piece_count;
};

// The product of the sizes from axis `first` up to, but not including, `end`.
int64_t shape_count(const struct shape *shape, int first, int end);
// "[4096, 11008]"
const char *shape_as_text(struct arena *arena, const struct shape *shape);

// A tensor in the shape of the view.
struct lazy_tensor *lazy_of_view(struct arena *arena, struct view view);
// Generated values. Keeps a pointer to them.
struct lazy_tensor *lazy_of_values(struct arena *arena, const float *values, int64_t count);
// A tensor with no pieces yet.
struct lazy_tensor *lazy_new(struct arena *arena, struct shape shape);
// Adds the elements [first, first + count) of `from` to a tensor that is being made.
void lazy_append(struct arena *arena, struct lazy_tensor *tensor, const struct lazy_tensor *from,
                 int64_t first, int64_t count);

// Whether the tensor is a single view of its own shape, whose axes can therefore be swapped.
bool lazy_is_strided(const struct lazy_tensor *tensor);

// The same elements in another shape of the same count.
struct lazy_tensor *lazy_reshape(struct arena *arena, const struct lazy_tensor *tensor,
                                 struct shape shape);
// Keeps [first, first + count) of an axis.
struct lazy_tensor *lazy_slice(struct arena *arena, const struct lazy_tensor *tensor, int axis,
                               int64_t first, int64_t count);
// Joins tensors along an axis; NULL if their other axes differ.
struct lazy_tensor *lazy_join(struct arena *arena, const struct lazy_tensor *const *tensors,
                              size_t count, int axis);
// Joins tensors along a new first axis; NULL if their shapes differ.
struct lazy_tensor *lazy_stack(struct arena *arena, const struct lazy_tensor *const *tensors,
                               size_t count);

// Reads the values of a small tensor now, for the rare step that must see them. They live as long
// as the arena.
float *lazy_read(struct context *context, const struct lazy_tensor *tensor);
