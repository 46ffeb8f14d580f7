// IQ4_NL: 32 values in 18 bytes.
//
//   F16 step | 16 bytes of codes        value = step * levels[code]
//
// Byte n holds the codes of values n and n + 16.
#pragma once

#define BLOCK_VALUES 32
#define BLOCK_BYTES 18
#define GROUP_VALUES 32
#define HAS_OFFSET 0
#define HAS_LEVEL_TABLE 1

#define STEP_AT 0
#define CODE_LOW_BITS 4
#define CODE_LOW_AT(i) (16 + (i) % 16 * 8 + (i) / 16 * 4)
#define CODE_HIGH_BITS 0

#define CANDIDATE_COUNTS 1, 12, 12
#define CANDIDATE_LIMIT 12
#define CANDIDATE_LEVELS                                                                           \
    -127.0F, 113.0F, -120.0F, 120.0F, -134.0F, 106.0F, -113.0F, 127.0F, -141.0F, 100.0F, -106.0F,  \
        134.0F

#include "core/kernels/levels/kernel.h"
