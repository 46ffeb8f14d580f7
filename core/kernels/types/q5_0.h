// Q5_0: 32 values in 22 bytes.
//
//   F16 step | 32 high bits | 16 bytes of low bits        value = step * (code - 16)
//
// Byte n holds the low bits of values n and n + 16.
#pragma once

#define BLOCK_VALUES 32
#define BLOCK_BYTES 22
#define GROUP_VALUES 32
#define HAS_OFFSET 0

#define STEP_AT 0
#define CODE_LOW_BITS 4
#define CODE_LOW_AT(i) (48 + (i) % 16 * 8 + (i) / 16 * 4)
#define CODE_HIGH_BITS 1
#define CODE_HIGH_AT(i) (16 + (i))

#define CANDIDATE_COUNTS 1, 6, 12
#define CANDIDATE_LIMIT 12
#define CANDIDATE_LEVELS                                                                           \
    -16.0F, -15.0F, -16.5F, -15.5F, -16.25F, -15.75F, -15.25F, -17.0F, -14.75F, -16.75F, 15.0F,    \
        15.5F

#include "core/kernels/levels/kernel.h"
