// Q6_K: 16 groups of 16 values in 210 bytes.
//
//   codes: 128 bytes of low bits, 64 of high | 16 signed bytes of scales | F16 step
//   value = step * scale * (code - 32)
#pragma once

#define BLOCK_VALUES 256
#define BLOCK_BYTES 210
#define GROUP_VALUES 16
#define HAS_OFFSET 0

#define STEP_AT (8 * 208)
#define SCALE_BIAS 0
#define SCALE_LOW_BITS 8
#define SCALE_LOW_AT(j) (8 * (192 + (j)))
#define SCALE_HIGH_BITS 0
#define CODE_LOW_BITS 4
#define CODE_LOW_AT(i) STRIPED(0, 64, 4, i)
#define CODE_HIGH_BITS 2
#define CODE_HIGH_AT(i) STRIPED(128, 32, 2, i)

#define WIDEST_MULTIPLES 104, 119, 91, 111
#define QUICKEST_CANDIDATES 1
#define DEFAULT_CANDIDATES 12
#define CANDIDATE_LIMIT 24
#define CANDIDATE_LEVELS                                                                           \
    -32.0F, -31.0F, -29.0F, -30.0F, -27.0F, -28.0F, -24.0F, -32.625F, -26.0F, -22.0F, -34.0F,      \
        -25.0F, -31.75F, -31.375F, -30.625F, -32.25F, -23.0F, -29.625F, -30.25F, -29.25F,          \
        -28.375F, -28.75F, -27.375F, -27.75F

#include "core/kernels/levels/kernel.h"
