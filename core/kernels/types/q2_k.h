// Q2_K: 16 groups of 16 values in 84 bytes.
//
//   16 bytes, each a scale and a minimum | 64 bytes of codes | F16 step | F16 offset
//   value = step * scale * code - offset * minimum
#pragma once

#define BLOCK_VALUES 256
#define BLOCK_BYTES 84
#define GROUP_VALUES 16
#define HAS_OFFSET 1

#define STEP_AT (8 * 80)
#define OFFSET_AT (8 * 82)
#define SCALE_BIAS 0
#define SCALE_LOW_BITS 4
#define SCALE_LOW_AT(j) STRIPED(0, 16, 4, j)
#define SCALE_HIGH_BITS 0
#define CODE_LOW_BITS 2
#define CODE_LOW_AT(i) STRIPED(16, 32, 2, i)
#define CODE_HIGH_BITS 0

#define WIDEST_MULTIPLES 15, 16, 17, 17
#define DEEPEST_MULTIPLES 15, 16, 15, 17
#define QUICKEST_CANDIDATES 2
#define DEFAULT_CANDIDATES 12
#define CANDIDATE_LIMIT 24
#define CANDIDATE_MARGINS                                                                          \
    0.0F, 0.0F, 0.45F, 0.3F, 0.0F, 0.45F, 0.45F, 0.0F, 0.15F, 0.3F, 0.75F, 0.0F, 0.15F, 0.75F,     \
        0.3F, 0.15F, 0.45F, 0.6F, -0.3F, 0.3F, 0.6F, 0.3F, 0.15F, -0.3F, 0.0F, 0.9F, 0.15F, 0.45F, \
        -0.15F, 0.15F, 0.9F, 0.3F, 0.3F, 0.3F, 0.45F, -0.3F, 0.3F, 0.75F, 0.3F, 0.0F, 1.05F, 0.0F, \
        0.75F, 0.6F, -0.15F, 0.6F, 0.6F, 0.15F

#include "core/kernels/levels/kernel.h"
