// Q3_K: 16 groups of 16 values in 110 bytes.
//
//   codes: 32 bytes of high bits, 64 of low | scales: 8 bytes of low bits, 4 of high | F16 step
//   value = step * (scale - 32) * (code - 4)
#pragma once

#define BLOCK_VALUES 256
#define BLOCK_BYTES 110
#define GROUP_VALUES 16
#define HAS_OFFSET 0

#define STEP_AT (8 * 108)
#define SCALE_BIAS 32
#define SCALE_LOW_BITS 4
#define SCALE_LOW_AT(j) STRIPED(96, 8, 4, j)
#define SCALE_HIGH_BITS 2
#define SCALE_HIGH_AT(j) STRIPED(104, 4, 2, j)
#define CODE_LOW_BITS 2
#define CODE_LOW_AT(i) STRIPED(32, 32, 2, i)
#define CODE_HIGH_BITS 1
#define CODE_HIGH_AT(i) STRIPED(0, 32, 1, i)

#define WIDEST_MULTIPLES 29, 24, 32, 27
#define QUICKEST_CANDIDATES 1
#define DEFAULT_CANDIDATES 8
#define CANDIDATE_LIMIT 16
#define CANDIDATE_LEVELS                                                                           \
    -4.0F, -5.0F, 3.25F, -6.5F, -4.375F, -3.75F, -3.0F, 4.75F, -4.625F, -5.5F, -4.125F, 4.0F,      \
        5.5F, -2.25F, -3.375F, 2.75F

#include "core/kernels/levels/kernel.h"
