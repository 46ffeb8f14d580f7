// A tensor on its way from a checkpoint to a model. Drafts are never changed once they are made.
#pragma once

#include "core/tensors/model.h"

struct shape {
    int rank;
    int64_t size[VIEW_MAX_RANK]; // slowest first
};

struct draft {
    struct shape shape;
    struct piece *pieces; // their values, one after another, are the draft's in row-major order
    size_t piece_count;
};

// The product of the sizes from axis `first` up to, but not including, `end`.
int64_t shape_count(const struct shape *shape, int first, int end);
// "[4096, 11008]"
const char *shape_as_text(struct arena *arena, const struct shape *shape);

// A draft in the shape of the view.
struct draft *draft_of_view(struct arena *arena, struct view view);
// Generated values. Keeps a pointer to them.
struct draft *draft_of_values(struct arena *arena, const float *values, int64_t count);
// A draft with no pieces yet.
struct draft *draft_new(struct arena *arena, struct shape shape);
// Adds the elements [first, first + count) of `from` to a draft that is being made.
void draft_append(struct arena *arena, struct draft *draft, const struct draft *from, int64_t first,
                  int64_t count);

// Whether the draft is a single view of its own shape, whose axes can therefore be swapped.
bool draft_is_strided(const struct draft *draft);

// The same elements in another shape of the same count.
struct draft *draft_reshape(struct arena *arena, const struct draft *draft, struct shape shape);
// Keeps [first, first + count) of an axis.
struct draft *draft_slice(struct arena *arena, const struct draft *draft, int axis, int64_t first,
                          int64_t count);
// Joins drafts along an axis; NULL if their other axes differ.
struct draft *draft_join(struct arena *arena, const struct draft *const *drafts, size_t count,
                         int axis);
// Joins drafts along a new first axis; NULL if their shapes differ.
struct draft *draft_stack(struct arena *arena, const struct draft *const *drafts, size_t count);

// Reads the values of a small draft now, for the rare step that must see them. They live as long
// as the arena.
float *draft_read(struct context *context, const struct draft *draft);
