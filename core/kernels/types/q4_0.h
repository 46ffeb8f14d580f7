// Q4_0: 32 values in 18 bytes.
//
//   F16 step | 16 bytes of codes        value = step * (code - 8)
//
// Byte n holds the codes of values n and n + 16.
#pragma once

#define BLOCK_VALUES 32
#define BLOCK_BYTES 18
#define GROUP_VALUES 32
#define HAS_OFFSET 0

#define STEP_AT 0
#define CODE_LOW_BITS 4
#define CODE_LOW_AT(i) (16 + (i) % 16 * 8 + (i) / 16 * 4)
#define CODE_HIGH_BITS 0

#define QUICKEST_CANDIDATES 0
#define CANDIDATES_WITHOUT_IMPORTANCE 3
#define DEFAULT_CANDIDATES 8
#define CANDIDATE_LIMIT 16
#define CANDIDATE_LEVELS                                                                           \
    -8.0F, -7.0F, -8.375F, -7.75F, -10.5F, -9.0F, -6.125F, -7.25F, -8.625F, -9.5F, -8.125F, 8.75F, \
        -6.75F, -5.625F, -9.875F, -7.625F

#include "core/kernels/levels/kernel.h"
