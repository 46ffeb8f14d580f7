// How far decoded values lie from their source.
#pragma once

#include "core/tensors/types.h"

struct difference {
    double squared_error;
    double squared_source;
    double weight; // of all terms
};

// Adds `count` values to the sums. Each term is multiplied by its weight, unless `weights` is NULL.
void difference_add(struct difference *sums, const float *values, const float *source,
                    const float *weights, int64_t count);

// The same, for a source of any KIND_FLOAT type.
void difference_add_stored(struct difference *sums, const float *values,
                           const struct type *source_type, const void *source, const float *weights,
                           int64_t count);

// The root of the squared error over the squared source: 0 is exact, 1 is no better than zeros.
// An error beside a source of zeros counts as 1.
double difference_ratio(struct difference sums);

// The same, less the error that `type` makes on any values because its smallest step is not zero.
double difference_ratio_above_floor(struct difference sums, const struct type *type);

void difference_merge(struct difference *sums, struct difference more);
