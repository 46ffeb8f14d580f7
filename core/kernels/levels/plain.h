// Rounding without a search, to the same bytes as ggml's without importance: Q4_0 to Q5_1.
#pragma once

#include "core/kernels/levels/grid.h"

FUNCTION void choose_plain_scales(block_ref block) {
#if HAS_OFFSET
    bounds range = group_bounds(block, 0);
    lane step = divide(range.greatest - range.least, as_float(HIGHEST_CODE));
    set_scale(block, STORED_STEP, stored_half(block, step));
    set_scale(block, PLAIN_OFFSET, bits_of(range.least));
    // Of equal values, ggml keeps the first, and so the sign of the first zero.
    ilane least = bits_of(range.least);
    if (any_lane(range.least == 0.0F)) {
        for (int i = BLOCK_VALUES - 1; i >= 0; i--) {
            least = iselect(value_at(block, i) == range.least, bits_of(value_at(block, i)), least);
        }
    }
    set_scale(block, STORED_OFFSET, stored_half(block, range.least) | ((least >> 16) & 0x8000));
#else
    lane extreme = splat(0.0F);
    lane largest = splat(0.0F);
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_VALUES; i++) {
        lane size = magnitude(value_at(block, i));
        extreme = select(size > largest, value_at(block, i), extreme);
        largest = maximum(largest, size);
    }
    lane step = extreme * divide(1.0F, as_float(LOWEST_LEVEL));
    // Even a step of zero has the opposite sign.
    set_scale(block, STORED_STEP, stored_half(block, step) | iselect(extreme < 0.0F, 0, 0x8000));
#endif
    set_scale(block, PLAIN_INVERSE, bits_of(divide(1.0F, step)));
}

FUNCTION void round_plainly(block_ref block) {
    lane inverse = from_bits(scale_at(block, PLAIN_INVERSE));
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_VALUES; i++) {
        lane value = value_at(block, i);
#if HAS_OFFSET
        value = flushed(value - from_bits(scale_at(block, PLAIN_OFFSET)));
#endif
        ilane code = to_ilane(value * inverse + (0.5F - as_float(LOWEST_LEVEL)));
        set_code(block, i, iminimum(code, HIGHEST_CODE));
    }
}
