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

#define CANDIDATE_COUNTS 1, 6, 12
#define CANDIDATE_LIMIT 12
#define CANDIDATE_LEVELS                                                                           \
    -8.0F, -7.0F, -8.5F, -7.5F, -8.25F, -7.75F, -7.25F, -9.0F, -6.75F, -8.75F, 7.0F, 7.5F

#include "core/kernels/levels/kernel.h"
