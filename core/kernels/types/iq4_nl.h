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

#define QUICKEST_CANDIDATES 2
#define DEFAULT_CANDIDATES 12
#define CANDIDATE_LIMIT 24
#define CANDIDATE_LEVELS                                                                           \
    -127.0F, 115.0F, -137.0F, -109.0F, 127.0F, -121.0F, -87.0F, 109.0F, -131.0F, -151.0F, 151.0F,  \
        91.0F, -103.0F, 121.0F, -163.0F, -143.0F, -125.0F, 137.0F, -113.0F, -133.0F, 113.0F,       \
        83.0F, -83.0F, 105.0F

#include "core/kernels/levels/kernel.h"
