// IQ4_XS: 8 groups of 32 values in 136 bytes.
//
//   F16 step | scales: 2 bytes of high bits, 4 of low bits | 128 bytes of codes
//   value = step * (scale - 32) * levels[code]
//
// Each group's codes lie as in IQ4_NL.
#pragma once

#define BLOCK_VALUES 256
#define BLOCK_BYTES 136
#define GROUP_VALUES 32
#define HAS_OFFSET 0
#define HAS_LEVEL_TABLE 1

#define STEP_AT 0
#define SCALE_BIAS 32
#define SCALE_LOW_BITS 4
#define SCALE_LOW_AT(j) (32 + 4 * (j))
#define SCALE_HIGH_BITS 2
#define SCALE_HIGH_AT(j) (16 + 2 * (j))
#define CODE_LOW_BITS 4
#define CODE_LOW_AT(i) STRIPED(8, 16, 4, i)
#define CODE_HIGH_BITS 0

#define WIDEST_MULTIPLES 27, 26, 30, 31
#define QUICKEST_CANDIDATES 2
#define DEFAULT_CANDIDATES 10
#define CANDIDATE_LIMIT 24
#define CANDIDATE_LEVELS                                                                           \
    -127.0F, 116.5F, -138.5F, -107.5F, 125.0F, -121.0F, 109.0F, -132.5F, 149.0F, -152.0F, -103.0F, \
        91.0F, 119.0F, -87.0F, -163.0F, -141.0F, -125.0F, 133.0F, 113.0F, -133.0F, -113.0F,        \
        -117.0F, 105.0F, -105.0F

#include "core/kernels/levels/kernel.h"
