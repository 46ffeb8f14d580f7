// Q4_1: 32 values in 20 bytes.
//
//   F16 step | F16 offset | 16 bytes of codes        value = step * code + offset
//
// Byte n holds the codes of values n and n + 16.
#pragma once

#define BLOCK_VALUES 32
#define BLOCK_BYTES 20
#define GROUP_VALUES 32
#define HAS_OFFSET 1

#define STEP_AT 0
#define OFFSET_AT 16
#define CODE_LOW_BITS 4
#define CODE_LOW_AT(i) (32 + (i) % 16 * 8 + (i) / 16 * 4)
#define CODE_HIGH_BITS 0

#define QUICKEST_CANDIDATES 0
#define CANDIDATES_WITHOUT_IMPORTANCE 4
#define DEFAULT_CANDIDATES 12
#define CANDIDATE_LIMIT 24
#define CANDIDATE_MARGINS                                                                          \
    0, 0, -80, 20, 20, -20, -20, 20, 0, 60, 60, 0, 40, 40, -100, -100, 0, -80, -100, -20, 100, 0,  \
        40, 20, 20, 40, -20, 60, 0, -20, -20, 0, -20, -80, 40, -20, 40, 100, 80, 40, -80, -20, 0,  \
        40, 0, 100, -100, 0

#include "core/kernels/levels/kernel.h"
