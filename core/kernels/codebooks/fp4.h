// MXFP4 and NVFP4: groups of 4-bit floats (E2M1), each group with a scale of one byte.
// A code is a sign bit over the number of a level. Levels are doubled here, and scales halved.
// A group's bytes hold its first half in their low 4 bits, and its second in their high 4.
#pragma once

#define GROUP_COUNT (BLOCK_VALUES / GROUP_VALUES)
#define SCALE_COUNT GROUP_COUNT
#include "core/kernels/block.h"

#define TOP_LEVEL 12.0F
#define CODE_BIT(group, i)                                                                         \
    (8 * GROUP_COUNT + 4 * GROUP_VALUES * (group) + 8 * ((i) % (GROUP_VALUES / 2)) +               \
     4 * ((i) / (GROUP_VALUES / 2)))

TABLE(float, fp4_levels, 16) = {0.0F, 1.0F,  2.0F,  3.0F,  4.0F,  6.0F,  8.0F,  12.0F,
                                0.0F, -1.0F, -2.0F, -3.0F, -4.0F, -6.0F, -8.0F, -12.0F};

// Each type defines these. The second is for the block's normalised values.
OPERATION lane scaled_level(ilane byte, lane level);
OPERATION lane scale_in_block(block_ref block, ilane byte);

// Adding 2^22 times a value's power of two leaves it two significant bits.
OPERATION lane nearest_level(lane size) {
    lane limited = minimum(size, TOP_LEVEL);
    lane large = from_bits((bits_of(maximum(limited, 2.0F)) & 0x7F800000) + (22 << 23));
    return (limited + large) - large;
}

FUNCTION lane largest_in_group(block_ref block, int group) {
    lane largest = splat(0.0F);
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        largest = maximum(largest, magnitude(value_at(block, group * GROUP_VALUES + i)));
    }
    return largest;
}

// Keeps `byte` as the group's scale if it errs less than `least`. Returns the lesser error.
FUNCTION lane try_scale(block_ref block, int group, ilane byte, lane least) {
    lane scale = scale_in_block(block, byte);
    lane inverse = divide(1.0F, scale);
    lane error = splat(0.0F);
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        lane size = magnitude(value_at(block, group * GROUP_VALUES + i));
        lane miss = size - scale * nearest_level(size * inverse);
        error += weight_at(block, group * GROUP_VALUES + i) * miss * miss;
    }
    set_scale(block, group, iselect(error < least, byte, scale_at(block, group)));
    return minimum(error, least);
}

FUNCTION void quantize_group(block_ref block, int group) {
    lane inverse = divide(1.0F, scale_in_block(block, scale_at(block, group)));
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        lane value = value_at(block, group * GROUP_VALUES + i);
        ilane level = to_ilane(nearest_level(magnitude(value) * inverse));
        ilane number = iminimum(level, iminimum((level >> 1) + 2, 7));
        ilane sign = (bits_of(value) >> 28) & 8;
        set_code(block, group * GROUP_VALUES + i, iselect(level == 0, 0, number | sign));
    }
}

FUNCTION void pack(block_ref block) {
    UNROLL_ON_CPU
    for (int group = 0; group < GROUP_COUNT; group++) {
        put_bits(block, 8 * group, 8, scale_at(block, group));
        UNROLL
        for (int i = 0; i < GROUP_VALUES; i++) {
            put_bits(block, CODE_BIT(group, i), 4, code_at(block, group * GROUP_VALUES + i));
        }
    }
}

FUNCTION void decode(block_ref block) {
    UNROLL_ON_CPU
    for (int group = 0; group < GROUP_COUNT; group++) {
        ilane byte = bits_at(block, 8 * group, 8);
        UNROLL
        for (int i = 0; i < GROUP_VALUES; i++) {
            lane level = look_up(fp4_levels, bits_at(block, CODE_BIT(group, i), 4));
            set_value(block, group * GROUP_VALUES + i, scaled_level(byte, level));
        }
    }
}
