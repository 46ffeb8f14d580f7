// Puts a tensor's rows together from fetched spans: decoded, arranged and adjusted.
#pragma once

#include "core/tensors/model.h"

// Yields, in order, simplified views that together hold some rows of a tensor.
struct part_walk {
    const struct piece *piece; // of the part that was last yielded
    int64_t first;             // of what is still to be cut, counted from the start of `piece`
    int64_t count;
    struct view parts[VIEW_MAX_PARTS];
    size_t part_count;
    size_t next_part;
};

void part_walk_start(struct part_walk *walk, const struct tensor *tensor, int64_t first_row,
                     int64_t rows);
// NULL at the end.
const struct view *part_walk_next(struct part_walk *walk);

// `type` is tensor_exact_type(tensor) in both.

// Where the rows lie, if the source holds them just as they are wanted; otherwise NULL.
const void *rows_in_place(const struct tensor *tensor, const struct type *type,
                          const struct fetched *fetched, int64_t first_row, int64_t rows);

void rows_gather(const struct tensor *tensor, const struct type *type,
                 const struct fetched *fetched, int64_t first_row, int64_t rows, void *out);
