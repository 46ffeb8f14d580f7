// Stored tensors that are computed, as they are read, from others of any encoding. The callers have
// checked the shapes.
#pragma once

#include "core/tensors/stored.h"

// One index of the first axis. It keeps the exact type.
struct stored *indexed_new(struct arena *arena, const char *name, const struct stored *stack,
                           int64_t index);

// Some rows of a matrix. It keeps the exact type.
struct stored *rows_new(struct arena *arena, const char *name, const struct stored *matrix,
                        int64_t first, int64_t count);

// Each of the two is cut into `runs` equal runs, and the runs alternate. `place` gives the name and
// the shape.
struct stored *interleaved_new(struct arena *arena, struct stored place, const struct stored *a,
                               const struct stored *b, int64_t runs);

// With the last two axes swapped. Reading any part of a matrix needs all of that matrix's source.
struct stored *flipped_new(struct arena *arena, const char *name, const struct stored *matrices);

// Changes, in place, the values [first, first + count) of a tensor. It runs on many threads.
typedef void value_map(const void *user, int64_t first, int64_t count, float *values);

// The source's values after `map`. `user` lasts as long as the arena.
struct stored *mapped_new(struct arena *arena, const struct stored *source, value_map *map,
                          const void *user);

// Each value plus `shift`.
struct stored *shifted_new(struct arena *arena, const struct stored *source, float shift);
