// Q2_K: 16 groups of 16 values in 84 bytes.
//
//   16 bytes, each a scale and a minimum | 64 bytes of codes | F16 step | F16 offset
//   value = step * scale * code - offset * minimum
#pragma once

#define BLOCK_VALUES 256
#define BLOCK_BYTES 84
#define GROUP_VALUES 16
#define HAS_OFFSET 1

#define STEP_AT (8 * 80)
#define OFFSET_AT (8 * 82)
#define SCALE_BIAS 0
#define SCALE_LOW_BITS 4
#define SCALE_LOW_AT(j) STRIPED(0, 16, 4, j)
#define SCALE_HIGH_BITS 0
#define CODE_LOW_BITS 2
#define CODE_LOW_AT(i) STRIPED(16, 32, 2, i)
#define CODE_HIGH_BITS 0

#define WIDEST_MULTIPLES 16, 15, 17, 17
#define DEEPEST_MULTIPLES 16, 15, 15, 17
#define QUICKEST_CANDIDATES 2
#define DEFAULT_CANDIDATES 8
#define CANDIDATE_LIMIT 24
#define CANDIDATE_MARGINS                                                                          \
    0, 0, 53, 46, -8, 45, 45, 0, 19, 38, 71, -4, 15, 79, 34, 15, 90, 30, 15, -30, 105, 0, -30, 30, \
        75, 60, -15, 15, 45, -30, 0, 90, 60, 15, 45, 30, 45, 60, -15, 60, 30, 75, 60, 30, 30, 30,  \
        30, 0

#include "core/kernels/levels/kernel.h"
