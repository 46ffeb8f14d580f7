// Q4_K: 8 groups of 32 values in 144 bytes.
//
//   F16 step | F16 offset | 12 bytes of scales and minimums | 128 bytes of codes
//   value = step * scale * code - offset * minimum
#pragma once

#define BLOCK_VALUES 256
#define BLOCK_BYTES 144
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
#define CODE_LOW_AT(i) STRIPED(16, 32, 4, i)
#define CODE_HIGH_BITS 0

#define WIDEST_MULTIPLES 58, 54, 56, 61
#define DEEPEST_MULTIPLES 61, 63, 58, 63
#define QUICKEST_CANDIDATES 1
#define DEFAULT_CANDIDATES 12
#define CANDIDATE_LIMIT 24
#define CANDIDATE_MARGINS                                                                          \
    0, 0, 20, -90, 10, 50, 35, 0, -10, 65, 40, 40, 50, -20, 35, -120, -35, 10, -20, -85, 0, 20,    \
        90, 30, -100, -100, -100, 40, -80, -20, -100, 0, 20, 80, -20, 40, 20, -20, 0, -100, 40,    \
        -100, 0, 40, 0, -20, 100, 40

#include "core/kernels/levels/kernel.h"
