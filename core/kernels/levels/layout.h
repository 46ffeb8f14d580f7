// Packs and decodes a block from its type's layout. A type gives the first bit of each field:
//
//   STEP_AT, OFFSET_AT                          the F16s
//   CODE_LOW_AT(i), CODE_HIGH_AT(i)             of value i
//   SCALE_LOW_AT(j), SCALE_HIGH_AT(j)           of multiple j: the groups' steps, then their
//   offsets SCALE_BIAS                                  what is added to a multiple to store it
#pragma once

#include "core/kernels/levels/grid.h"

// Fields of `bits` bits from `first_byte` on. They fill the lowest bits of `width` bytes, then the
// next bits of the same bytes, and so on, before the next `width` bytes.
#define STRIPED(first_byte, width, bits, i)                                                        \
    (8 * ((first_byte) + (i) / ((width)*8 / (bits)) * (width) + (i) % (width)) +                   \
     (i) / (width) % (8 / (bits)) * (bits))

// The 12 bytes, from byte 4, of Q4_K and Q5_K. Groups 0 to 3 have their scales in the low 6 bits of
// 4 bytes, and their minimums in the next 4. The top bits of those bytes are the high bits of
// groups 4 to 7, whose low bits share the last 4 bytes.
#define SIX_BITS_BYTE(j) (4 + (j) / 8 * 4 + (j) % 4)
#define SIX_BITS_LOW_AT(j) ((j) % 8 < 4 ? 8 * SIX_BITS_BYTE(j) : 8 * (12 + (j) % 4) + (j) / 8 * 4)
#define SIX_BITS_HIGH_AT(j) (8 * SIX_BITS_BYTE(j) + ((j) % 8 < 4 ? 4 : 6))

#ifndef CODE_HIGH_AT
#define CODE_HIGH_AT(i) 0
#endif
#ifndef SCALE_HIGH_AT
#define SCALE_HIGH_AT(j) 0
#endif

OPERATION void put_split(block_ref block, int low_at, int low_bits, int high_at, int high_bits,
                         ilane number) {
    if (high_bits == 0) {
        put_bits(block, low_at, low_bits, number);
        return;
    }
    put_bits(block, low_at, low_bits, number & ((1 << low_bits) - 1));
    put_bits(block, high_at, high_bits, number >> low_bits);
}

OPERATION ilane split_at(block_ref block, int low_at, int low_bits, int high_at, int high_bits) {
    ilane number = bits_at(block, low_at, low_bits);
    if (high_bits > 0) {
        number |= bits_at(block, high_at, high_bits) << low_bits;
    }
    return number;
}

FUNCTION void pack(block_ref block) {
    put_bits(block, STEP_AT, 16, scale_at(block, STORED_STEP));
#if HAS_OFFSET
    put_bits(block, OFFSET_AT, 16, scale_at(block, STORED_OFFSET));
#endif
#if GROUP_COUNT > 1
    UNROLL_ON_CPU
    for (int j = 0; j < (1 + HAS_OFFSET) * GROUP_COUNT; j++) {
        put_split(block, SCALE_LOW_AT(j), SCALE_LOW_BITS, SCALE_HIGH_AT(j), SCALE_HIGH_BITS,
                  (scale_at(block, STEP_MULTIPLE(j)) + SCALE_BIAS) & (MULTIPLE_COUNT - 1));
    }
#endif
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_VALUES; i++) {
        put_split(block, CODE_LOW_AT(i), CODE_LOW_BITS, CODE_HIGH_AT(i), CODE_HIGH_BITS,
                  code_at(block, i));
    }
}

FUNCTION void unpack_scales(block_ref block) {
    set_scale(block, STORED_STEP, bits_at(block, STEP_AT, 16));
#if HAS_OFFSET
    set_scale(block, STORED_OFFSET, bits_at(block, OFFSET_AT, 16));
#endif
#if GROUP_COUNT > 1
    UNROLL_ON_CPU
    for (int j = 0; j < (1 + HAS_OFFSET) * GROUP_COUNT; j++) {
        ilane stored =
            split_at(block, SCALE_LOW_AT(j), SCALE_LOW_BITS, SCALE_HIGH_AT(j), SCALE_HIGH_BITS);
        ilane above_lowest = (stored - SCALE_BIAS - LOWEST_MULTIPLE) & (MULTIPLE_COUNT - 1);
        set_scale(block, STEP_MULTIPLE(j), above_lowest + LOWEST_MULTIPLE);
    }
#endif
}

FUNCTION void decode(block_ref block) {
    block_inverse_unit(block) = splat(1.0F);
    unpack_scales(block);
    UNROLL_ON_CPU
    for (int group = 0; group < GROUP_COUNT; group++) {
        grid on = group_grid(block, group);
        UNROLL_ON_CPU
        for (int i = group * GROUP_VALUES; i < (group + 1) * GROUP_VALUES; i++) {
            ilane code =
                split_at(block, CODE_LOW_AT(i), CODE_LOW_BITS, CODE_HIGH_AT(i), CODE_HIGH_BITS);
            set_value(block, i, code_value(on, code));
        }
    }
}
