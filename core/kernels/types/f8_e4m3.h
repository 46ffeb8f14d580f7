// F8_E4M3: one byte a value, and no scale. The kernel takes runs of 32 (core/backends/runs.h).
//
//   sign | 4 bits of exponent, biased by 7 | 3 bits of mantissa
//
// There is no infinity; 0x7F and 0xFF are NaN. Every effort rounds to the nearest, with ties to
// even, as ggml does. Only the sign of a zero is dropped, since devices differ on it.
#pragma once

#define BLOCK_VALUES 32
#define BLOCK_BYTES 32
#define GROUP_VALUES 32
#define SCALE_COUNT 1
#define SEARCHES(effort) false
#include "core/kernels/block.h"

#define LARGEST_VALUE 448.0F
#define NAN_CODE 0x7F
#define FIRST_NORMAL_CODE 8
#define SUBNORMAL_EXPONENT (-9)
// From F32's bias to this type's, in the place of F32's exponent.
#define BIAS_CHANGE (120 << 23)

FUNCTION void choose_scales(block_ref block) {
    set_scale(block, 0, 0);
}

FUNCTION void quantize_group(block_ref block, int group) {
    UNROLL_ON_CPU
    for (int i = 0; i < GROUP_VALUES; i++) {
        lane value = value_at(block, group * GROUP_VALUES + i);
        lane size = minimum(magnitude(value), LARGEST_VALUE);
        ilane subnormal = nearest_ilane(size * power_of_two(-SUBNORMAL_EXPONENT));
        ilane bits = bits_of(size) - BIAS_CHANGE;
        ilane normal = (bits + 0x7FFFF + ((bits >> 20) & 1)) >> 20;
        ilane code = iselect(subnormal <= FIRST_NORMAL_CODE, subnormal, normal);
        set_code(block, i, code | iselect(both(value<0.0F, code> 0), 0x80, 0));
    }
}

FUNCTION void pack(block_ref block) {
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_VALUES; i++) {
        put_bits(block, 8 * i, 8, code_at(block, i));
    }
}

FUNCTION void decode(block_ref block) {
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_VALUES; i++) {
        ilane code = bits_at(block, 8 * i, 7);
        ilane subnormal = bits_of(to_lane(code) * power_of_two(SUBNORMAL_EXPONENT));
        ilane bits = iselect(code < FIRST_NORMAL_CODE, subnormal, (code << 20) + BIAS_CHANGE);
        bits |= bits_at(block, 8 * i + 7, 1) << 31;
        set_value(block, i, from_bits(iselect(code == NAN_CODE, 0x7FC00000, bits)));
    }
}
