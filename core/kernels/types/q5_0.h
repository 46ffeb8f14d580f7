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

#define QUICKEST_CANDIDATES 0
#define CANDIDATES_WITHOUT_IMPORTANCE 4
#define DEFAULT_CANDIDATES 12
#define CANDIDATE_LIMIT 24
#define CANDIDATE_LEVELS                                                                           \
    -16.0F, -15.0F, -16.375F, -14.0F, -19.0F, -12.0F, -17.0F, -15.75F, -13.125F, -15.25F, -11.0F,  \
        -14.75F, -17.75F, -16.625F, -14.25F, -16.125F, -13.75F, -12.75F, -17.375F, -18.25F, 16.0F, \
        -15.375F, -12.25F, -13.375F

#include "core/kernels/levels/kernel.h"
