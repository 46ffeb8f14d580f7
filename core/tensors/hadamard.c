#include "core/tensors/hadamard.h"

#include <math.h>
#include <stddef.h>

static inline void butterflies(float *block, int64_t count, int64_t distance) {
    for (float *low = block; low < block + count; low += 2 * distance) {
#pragma omp simd
        for (int64_t index = 0; index < distance; index++) {
            float first = low[index];
            float second = low[index + distance];
            low[index] = first + second;
            low[index + distance] = first - second;
        }
    }
}

// The distances 1 and 2 at once, since they are too short for a SIMD loop.
static void short_butterflies(float *block, int64_t count) {
    for (float *four = block; four < block + count; four += 4) {
        float pairs[4] = {four[0] + four[1], four[0] - four[1], four[2] + four[3],
                          four[2] - four[3]};
        four[0] = pairs[0] + pairs[2];
        four[1] = pairs[1] + pairs[3];
        four[2] = pairs[0] - pairs[2];
        four[3] = pairs[1] - pairs[3];
    }
}

static void rotate_block(float *block, const int32_t *signs, int64_t count) {
    float scale = 1 / sqrtf((float)count);
    // Adding zero drops a zero's sign, so that a source's run of zero bytes is still seen as one.
#pragma omp simd
    for (int64_t index = 0; index < count; index++) {
        block[index] = block[index] * (signs == NULL ? scale : (float)signs[index] * scale) + 0.0F;
    }
    int64_t distance = 1;
    if (count >= 4) {
        short_butterflies(block, count);
        distance = 4;
    }
    for (; distance < count; distance *= 2) {
        butterflies(block, count, distance);
    }
}

void hadamard_rotate_rows(struct hadamard hadamard, float *values, int64_t rows, int64_t columns) {
    for (int64_t first = 0; hadamard.block_values > 0 && first < rows * columns;
         first += hadamard.block_values) {
        rotate_block(values + first,
                     hadamard.signs == NULL ? NULL : hadamard.signs + first % columns,
                     hadamard.block_values);
    }
}
