// TQ2_0: 256 ternary values in 66 bytes.
//
//   2 times 32 bytes, each with the 2-bit codes of 4 values that lie 32 apart | F16
#pragma once

#define BLOCK_BYTES 66
#include "core/kernels/codebooks/ternary.h"

#define CODE_BIT(i) (256 * ((i) / 128) + 8 * ((i) % 32) + 2 * ((i) / 32 % 4))

FUNCTION void pack(block_ref block) {
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_VALUES; i++) {
        put_bits(block, CODE_BIT(i), 2, code_at(block, i));
    }
    put_bits(block, 8 * 64, 16, scale_at(block, 0));
}

FUNCTION void decode(block_ref block) {
    lane scale = half_value(bits_at(block, 8 * 64, 16));
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_VALUES; i++) {
        set_value(block, i, scale * to_lane(bits_at(block, CODE_BIT(i), 2) - 1));
    }
}
