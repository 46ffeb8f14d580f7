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

#define STEP_ROOM 1.0F
#define CANDIDATE_COUNTS 1, 12, 12
#define CANDIDATE_LIMIT 12
#define CANDIDATE_LEVELS                                                                           \
    -32.0F, -31.0F, -32.5F, -31.5F, -32.25F, -31.75F, -31.25F, -33.0F, -30.75F, -32.75F, 31.0F,    \
        31.5F

#include "core/kernels/levels/kernel.h"
