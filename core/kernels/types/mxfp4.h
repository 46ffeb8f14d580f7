// MXFP4: 32 values in 17 bytes.
//
//   exponent byte | 32 4-bit floats        value = 2^(byte - 128) * level
#pragma once

#define BLOCK_VALUES 32
#define BLOCK_BYTES 17
#define GROUP_VALUES 32
#include "core/kernels/codebooks/fp4.h"

#define EXPONENT_BIAS 128

// Bytes 0 and 1 give subnormal values. Integers build those, since a GPU would flush them.
OPERATION lane scaled_level(ilane byte, lane level) {
    lane normal = level * from_bits(imaximum(byte - 1, 1) << 23);
    ilane quarters = to_ilane(magnitude(level) * to_lane(byte + 1));
    ilane small = iselect(quarters < 4, quarters << 21, bits_of(to_lane(quarters)) - (128 << 23));
    return select(byte < 2, from_bits(small | (bits_of(level) & SIGN_BIT)), normal);
}

OPERATION lane scale_in_block(block_ref block, ilane byte) {
    return power_of_two(imaximum(byte - EXPONENT_BIAS - exponent_of(block_unit(block)), -100));
}

// The usual scale puts the largest value between 8 and 16, and clips it to 12. Twice that scale
// clips nothing; half of it can win where the large values matter little.
FUNCTION void choose_scales(block_ref block) {
    lane largest = largest_in_group(block, 0);
    ilane usual = exponent_of(block_unit(block)) + (EXPONENT_BIAS - 3);
    set_scale(block, 0, usual);
    if (block_effort(block) > QUICKEST_EFFORT) {
        lane least = try_scale(block, 0, usual, splat(power_of_two(100)));
        least = try_scale(block, 0, usual + 1, least);
        if (block_has_importance(block)) {
            try_scale(block, 0, usual - 1, least);
        }
    }
    set_scale(block, 0, iselect(largest > 0.0F, scale_at(block, 0), 0));
}
