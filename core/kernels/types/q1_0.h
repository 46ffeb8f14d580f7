// Q1_0: 128 values in 18 bytes.
//
//   F16 | 128 bits        value = the F16 where the bit is set, else its negative
//
// The best scale is the mean magnitude: weighted, but for the quickest effort.
#pragma once

#define BLOCK_VALUES 128
#define BLOCK_BYTES 18
#define GROUP_VALUES 16
#define SCALE_COUNT 1
#define CODE_COUNT (BLOCK_VALUES / GROUP_VALUES)
#define SEARCHES(effort) ((effort) > QUICKEST_EFFORT)
#include "core/kernels/block.h"

FUNCTION void choose_scales(block_ref block) {
    lane weights = splat(0.0F);
    lane sizes = splat(0.0F);
    for (int i = 0; i < BLOCK_VALUES; i++) {
        lane weight = SEARCHES(block_effort(block)) ? weight_at(block, i) : splat(1.0F);
        weights += weight;
        sizes += weight * minimum(magnitude(value_at(block, i)), power_of_two(100));
    }
    set_scale(block, 0, stored_half(block, divide(sizes, weights)));
}

FUNCTION void quantize_group(block_ref block, int group) {
    ilane bits = isplat(0);
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        bits |= iselect(value_at(block, group * GROUP_VALUES + i) > -power_of_two(-100), 1 << i, 0);
    }
    set_code(block, group, bits);
}

FUNCTION void pack(block_ref block) {
    put_bits(block, 0, 16, scale_at(block, 0));
    UNROLL
    for (int group = 0; group < CODE_COUNT; group++) {
        put_bits(block, 16 + GROUP_VALUES * group, GROUP_VALUES, code_at(block, group));
    }
}

FUNCTION void decode(block_ref block) {
    ilane negative = bits_of(half_value(bits_at(block, 0, 16))) ^ SIGN_BIT;
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_VALUES; i++) {
        set_value(block, i, from_bits(negative ^ (bits_at(block, 16 + i, 1) << 31)));
    }
}
