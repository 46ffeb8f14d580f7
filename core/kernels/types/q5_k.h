// Q5_K: 8 groups of 32 values in 176 bytes.
//
//   F16 step | F16 offset | 12 bytes of scales and minimums | 32 bytes of high bits | 128 of low
//   value = step * scale * code - offset * minimum
#pragma once

#define BLOCK_VALUES 256
#define BLOCK_BYTES 176
#define GROUP_VALUES 32
#define HAS_OFFSET 1

#define STEP_AT 0
#define OFFSET_AT 16
#define SCALE_BIAS 0
#define SCALE_LOW_BITS 4
#define SCALE_LOW_AT(j) SIX_BITS_LOW_AT(j)
#define SCALE_HIGH_BITS 2
#define SCALE_HIGH_AT(j) SIX_BITS_HIGH_AT(j)
#define CODE_LOW_BITS 4
#define CODE_LOW_AT(i) STRIPED(48, 32, 4, i)
#define CODE_HIGH_BITS 1
#define CODE_HIGH_AT(i) STRIPED(16, 32, 1, i)

#define WIDEST_MULTIPLES 58, 56, 58, 55
#define DEEPEST_MULTIPLES 61, 58, 63, 58
#define QUICKEST_CANDIDATES 2
#define DEFAULT_CANDIDATES 10
#define CANDIDATE_LIMIT 24
#define CANDIDATE_MARGINS                                                                          \
    0, 0, 30, -75, -15, 40, 45, -10, -100, -10, -90, -110, 0, -205, -25, -90, 40, 40, -220, -115,  \
        -175, -175, -175, 0, 50, -175, -75, -175, -175, -100, -100, 50, 25, -125, 0, 75, -125,     \
        -175, -50, 0, 0, -175, 25, 25, -25, 25, 0, -25

#include "core/kernels/levels/kernel.h"
