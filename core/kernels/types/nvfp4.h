// NVFP4: 64 values in 36 bytes.
//
//   4 scales, unsigned 8-bit floats (E4M3) | 4 groups of 16 4-bit floats
//
//   value = scale / 2 * level
#pragma once

#define BLOCK_VALUES 64
#define BLOCK_BYTES 36
#define GROUP_VALUES 16
#include "core/kernels/codebooks/fp4.h"

#define LARGEST_BYTE 0x7E // the next is NaN, which ggml reads as zero
#define LARGEST_SCALE 224.0F
#define LEAST_EXPONENT (-10) // of a halved scale

// By effort: the bytes to try, beside the one that puts the largest value on the top level.
TABLE(int, first_offsets, 3) = {0, -1, -3};
TABLE(int, last_offsets, 3) = {0, 6, 8};

OPERATION lane scale_of_byte(ilane byte) {
    ilane bits = byte & 0x7F;
    lane subnormal = to_lane(bits) * power_of_two(LEAST_EXPONENT);
    lane scale = select(bits < 8, subnormal, from_bits((bits << 20) + (119 << 23)));
    return select(byte == LARGEST_BYTE + 1, 0.0F, scale);
}

OPERATION lane scaled_level(ilane byte, lane level) {
    return scale_of_byte(byte) * level;
}

OPERATION lane scale_in_block(block_ref block, ilane byte) {
    return scale_of_byte(byte) * maximum(block_inverse_unit(block), power_of_two(-100));
}

// The nearest byte to a scale of the normalised values.
OPERATION ilane byte_of_scale(block_ref block, lane scale) {
    lane size = minimum(scale * block_unit(block), LARGEST_SCALE);
    ilane subnormal = nearest_ilane(size * power_of_two(-LEAST_EXPONENT));
    return iselect(subnormal < 8, subnormal, (bits_of(size) - (119 << 23) + (1 << 19)) >> 20);
}

// Whether the group could be decoded NVFP4, all of which is whole multiples of the least scale.
FUNCTION mask may_lie_on_grid(block_ref block, int group) {
    lane factor = minimum(block_unit(block), 2048.0F) * power_of_two(-LEAST_EXPONENT);
    lane fraction = splat(0.0F);
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        lane multiple = value_at(block, group * GROUP_VALUES + i) * factor;
        fraction = maximum(fraction, magnitude(multiple - round_even(multiple)));
    }
    return fraction == 0.0F;
}

FUNCTION void choose_group_scale(block_ref block, int group) {
    lane largest = largest_in_group(block, group);
    ilane usual = byte_of_scale(block, largest * divide(1.0F, TOP_LEVEL));
    set_scale(block, group, usual);
    lane least = try_scale(block, group, usual, splat(power_of_two(100)));
    int effort = block_effort(block);
    for (int offset = first_offsets[effort]; offset <= last_offsets[effort]; offset++) {
        if (offset != 0) {
            least = try_scale(block, group, iclamped(usual + offset, 0, LARGEST_BYTE), least);
        }
    }
    // The largest of a decoded group may sit on any level.
    mask is_suspect = both(least > 0.0F, may_lie_on_grid(block, group));
    if (any_lane(is_suspect)) {
        ROLLED
        for (int number = 1; number < 7; number++) {
            ilane byte = byte_of_scale(block, divide(largest, fp4_levels[number]));
            least = try_scale(block, group, iselect(is_suspect, byte, usual), least);
        }
    }
}

FUNCTION void choose_scales(block_ref block) {
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        choose_group_scale(block, group);
    }
}
