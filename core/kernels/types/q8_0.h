// Q8_0: 32 values in 34 bytes.
//
//   F16 scale | 32 signed bytes        value = scale * code
//
// A search gains nothing at 8 bits, so every effort rounds plainly, to the same bytes as ggml.
#pragma once

#define BLOCK_VALUES 32
#define BLOCK_BYTES 34
#define GROUP_VALUES 32
#define SCALE_COUNT 2
#define SEARCHES(effort) false
#include "core/kernels/block.h"

#define STORED_SCALE 0
#define INVERSE_SCALE 1 // of the scale before it was rounded to F16

FUNCTION void choose_scales(block_ref block) {
    lane largest = splat(0.0F);
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_VALUES; i++) {
        largest = maximum(largest, magnitude(value_at(block, i)));
    }
    lane scale = divide(largest, 127.0F);
    set_scale(block, STORED_SCALE, stored_half(block, scale));
    set_scale(block, INVERSE_SCALE, bits_of(divide(1.0F, scale)));
}

FUNCTION void quantize_group(block_ref block, int group) {
    lane inverse = from_bits(scale_at(block, INVERSE_SCALE));
    UNROLL_ON_CPU
    for (int i = 0; i < GROUP_VALUES; i++) {
        int index = group * GROUP_VALUES + i;
        set_code(block, index, nearest_ilane_away(value_at(block, index) * inverse));
    }
}

FUNCTION void pack(block_ref block) {
    put_bits(block, 0, 16, scale_at(block, STORED_SCALE));
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_VALUES; i++) {
        put_bits(block, 16 + 8 * i, 8, code_at(block, i) & 0xFF);
    }
}

FUNCTION void decode(block_ref block) {
    lane scale = half_value(bits_at(block, 0, 16));
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_VALUES; i++) {
        set_value(block, i, scale * to_lane(sign_extended(bits_at(block, 16 + 8 * i, 8), 8)));
    }
}
