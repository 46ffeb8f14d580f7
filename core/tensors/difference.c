#include "core/tensors/difference.h"

#include <math.h>
#include <stddef.h>

#include "core/backends/device.h"
#include "core/support/numbers.h"

// Single precision is quick, and good enough over so few values when their squares are in range.
#define BATCH 2048
#define LEAST_SAFE_SUM 1e-24

static struct difference sum_carefully(const float *values, const float *source,
                                       const float *weights, int64_t count) {
    struct difference sums = {0};
    for (int64_t index = 0; index < count; index++) {
        double weight = weights == NULL ? 1 : weights[index];
        double error = (double)values[index] - source[index];
        sums.weight += weight;
        sums.squared_error += weight * error * error;
        sums.squared_source += weight * source[index] * source[index];
    }
    return sums;
}

void difference_add_stored(struct difference *sums, const float *values,
                           const struct type *source_type, const void *source, const float *weights,
                           int64_t count) {
    for (int64_t first = 0; first < count; first += BATCH) {
        int64_t taken = MIN((int64_t)BATCH, count - first);
        const float *own_weights = weights == NULL ? NULL : weights + first;
        const char *own_source = (const char *)source + first * source_type->block_bytes;
        struct squares quick =
            cpu_sum_squares(values + first, source_type, own_source, own_weights, taken);
        struct difference batch = {quick.error, quick.source, quick.weight};
        if (!isfinite(batch.squared_error + batch.squared_source + batch.weight) ||
            batch.squared_source < LEAST_SAFE_SUM) {
            float floats[BATCH];
            cpu_decode(&(struct decode_task){source_type, own_source, taken, floats});
            batch = sum_carefully(values + first, floats, own_weights, taken);
        }
        difference_merge(sums, batch);
    }
}

void difference_add(struct difference *sums, const float *values, const float *source,
                    const float *weights, int64_t count) {
    difference_add_stored(sums, values, type_of(TYPE_F32), source, weights, count);
}

double difference_ratio(struct difference sums) {
    if (sums.squared_source == 0) {
        return sums.squared_error > 0;
    }
    return sqrt(sums.squared_error / sums.squared_source);
}

double difference_ratio_above_floor(struct difference sums, const struct type *type) {
    double floor = type->error_floor;
    sums.squared_error = fmax(sums.squared_error - sums.weight * floor * floor, 0);
    return difference_ratio(sums);
}

void difference_merge(struct difference *sums, struct difference more) {
    sums->squared_error += more.squared_error;
    sums->squared_source += more.squared_source;
    sums->weight += more.weight;
}
