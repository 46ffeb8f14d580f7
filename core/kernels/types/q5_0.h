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

#define CANDIDATE_COUNTS 0, 8, 24
#define CANDIDATE_LIMIT 24
#define CANDIDATE_LEVELS                                                                           \
    -16.0F, -15.0F, -18.125F, -16.5F, -14.0F, -12.0F, -19.0F, -15.75F, -13.125F, -17.0F, -15.25F,  \
        -16.25F, -11.0F, -14.75F, -14.25F, -17.5F, -13.75F, -12.75F, -16.75F, -12.25F, -16.125F,   \
        -15.625F, -13.375F, 16.5F

#include "core/kernels/levels/kernel.h"
