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

#define WIDEST_MULTIPLES 56, 54, 58, 61
#define DEEPEST_MULTIPLES 61, 63, 58, 63
#define QUICKEST_CANDIDATES 1
#define DEFAULT_CANDIDATES 16
#define CANDIDATE_LIMIT 24
#define CANDIDATE_MARGINS                                                                          \
    0.0F, 0.0F, 0.2F, -0.8F, 0.0F, 0.4F, 0.4F, 0.0F, -0.2F, 0.6F, 0.4F, 0.4F, 0.6F, -0.2F, 0.4F,   \
        -1.0F, 0.0F, -0.2F, -0.2F, -0.8F, 0.0F, 0.2F, 1.0F, 0.4F, -1.0F, -1.0F, -1.0F, 0.0F,       \
        -0.2F, 0.2F, 0.2F, -0.2F, 0.2F, 0.8F, 0.4F, 0.2F, -0.8F, -0.2F, 0.0F, -1.0F, 0.4F, -0.2F,  \
        -0.2F, 0.4F, 0.4F, 0.6F, -1.0F, 0.4F

#include "core/kernels/levels/kernel.h"
