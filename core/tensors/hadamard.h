// The randomized Hadamard transform of rows: x becomes x D H, where D is a diagonal of signs and H
// is block-diagonal, each block the Sylvester Hadamard matrix over the root of its size.
#pragma once

#include <stdint.h>

struct hadamard {
    int64_t block_values; // a power of two that divides the rows; 0 for no transform
    const int32_t *signs; // 1 or -1 for each column; NULL if all are 1
};

// In place. The order of the sums is fixed, so every processor gives the same bits.
void hadamard_rotate_rows(struct hadamard hadamard, float *values, int64_t rows, int64_t columns);
