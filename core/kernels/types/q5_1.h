// Q5_1: 32 values in 24 bytes.
//
//   F16 step | F16 offset | 32 high bits | 16 bytes of low bits      value = step * code + offset
//
// Byte n holds the low bits of values n and n + 16.
#pragma once

#define BLOCK_VALUES 32
#define BLOCK_BYTES 24
#define GROUP_VALUES 32
#define HAS_OFFSET 1

#define STEP_AT 0
#define OFFSET_AT 16
#define CODE_LOW_BITS 4
#define CODE_LOW_AT(i) (64 + (i) % 16 * 8 + (i) / 16 * 4)
#define CODE_HIGH_BITS 1
#define CODE_HIGH_AT(i) (32 + (i))

#define QUICKEST_CANDIDATES 0
#define CANDIDATES_WITHOUT_IMPORTANCE 4
#define DEFAULT_CANDIDATES 12
#define CANDIDATE_LIMIT 24
#define CANDIDATE_MARGINS                                                                          \
    0, 0, 0, -100, -100, -100, -25, 25, 25, -25, 25, 50, -100, -25, -125, 25, 25, 0, 75, 0, -125,  \
        -75, -75, -125, -25, 0, 0, 75, -75, 25, 50, 25, -100, -125, 25, -125, 0, 25, 0, -25, -125, \
        -100, -125, 0, 50, -25, 150, 75

#include "core/kernels/levels/kernel.h"
