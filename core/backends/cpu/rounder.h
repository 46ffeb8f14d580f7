// One type's part in a sweep. Each lane works on its own row. A `state` is one block of LANES rows,
// unpacked; it takes SWEEP_STATE_BYTES for each value.
#pragma once

#include "core/backends/cpu/batch.h"

// With the least coefficient, this keeps every product and sum clear of denormals.
#define LEAST_ERROR_EXPONENT (-60)

// Cuts an error to the 16 significant bits that make its products exact.
OPERATION lane passed_error(lane error) {
    mask is_negligible = magnitude(error) < power_of_two(LEAST_ERROR_EXPONENT);
    return select(is_negligible, 0.0F, from_bits(bits_of(error) & ~0xFF));
}

// A sub-block's own part of the factor.
struct local_factor {
    float coefficients[FACTOR_PANEL][FACTOR_PANEL]; // U[j][k], for j < k
    float pivots[FACTOR_PANEL];                     // from 2^-24 to 1
};

// The values under one scale. With errors e, their loss is the sum over k of
// pivots[k] * (fed[k] + e[k] + the sum over j < k of e[j] * U[j][k])^2.
struct sub_block {
    const struct local_factor *factor;
    int first; // within its block
    enum effort effort;
    bool is_rounded; // whether the state's codes and `errors` hold a rounding to improve on
    lane values[FACTOR_PANEL];
    lane fed[FACTOR_PANEL]; // from the errors of other columns
    lane errors[FACTOR_PANEL];
};

// All members are zero for a type that takes no feedback.
struct rounder {
    int sub_block_values;
    void (*unpack_scales)(void *state, const uint8_t *blocks); // from LANES blocks in a row
    void (*pack)(const void *state, uint8_t *blocks);
    void (*round_sub_block)(void *state, struct sub_block *sub);
    // Rounds `value + fed` on the scale that it has, and returns `value`'s error. NULL for a
    // codebook.
    lane (*round_column)(void *state, int index, lane value, lane fed);
};
