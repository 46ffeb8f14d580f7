// The search of TQ1_0 and TQ2_0: value = F16 * (code - 1), for codes 0, 1 and 2.
//
// The quickest effort takes the largest magnitude for the scale, as ggml does, which suits only
// weights that are ternary already. The others fit the scale, and keep such weights exactly too.
#pragma once

#define BLOCK_VALUES 256
#define GROUP_VALUES 32
#define SCALE_COUNT 1
#define SEARCHES(effort) ((effort) > QUICKEST_EFFORT)
#include "core/kernels/block.h"

FUNCTION lane largest_magnitude(block_ref block) {
    lane largest = splat(0.0F);
    for (int i = 0; i < BLOCK_VALUES; i++) {
        largest = maximum(largest, magnitude(value_at(block, i)));
    }
    return largest;
}

// sum(w x x) / sum(w |x|): the scale of ternary weights, and within 3% of the best for normal ones.
FUNCTION lane guess_scale(block_ref block) {
    lane sizes = splat(0.0F);
    lane squares = splat(0.0F);
    for (int i = 0; i < BLOCK_VALUES; i++) {
        lane size = magnitude(value_at(block, i));
        sizes += weight_at(block, i) * size;
        squares += weight_at(block, i) * size * size;
    }
    return divide(squares, sizes);
}

// The weighted mean of the magnitudes that `scale` does not round to zero.
FUNCTION lane refit_scale(block_ref block, lane scale) {
    lane weights = splat(0.0F);
    lane sizes = splat(0.0F);
    for (int i = 0; i < BLOCK_VALUES; i++) {
        lane size = magnitude(value_at(block, i));
        lane weight = select(size > 0.5F * scale, weight_at(block, i), 0.0F);
        weights += weight;
        sizes += weight * size;
    }
    return divide(sizes, weights);
}

FUNCTION void choose_scales(block_ref block) {
    if (!SEARCHES(block_effort(block))) {
        set_scale(block, 0, stored_half(block, largest_magnitude(block)));
        return;
    }
    lane scale = guess_scale(block);
    for (int refit = 0; refit < (block_effort(block) == BEST_EFFORT ? 6 : 1); refit++) {
        scale = refit_scale(block, scale);
    }
    set_scale(block, 0, stored_half(block, scale));
}

FUNCTION void quantize_group(block_ref block, int group) {
    lane threshold = maximum(0.5F * half_in_block(block, scale_at(block, 0)), power_of_two(-100));
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        lane value = value_at(block, group * GROUP_VALUES + i);
        ilane code = iselect(value >= threshold, 2, iselect(value <= -threshold, 0, 1));
        set_code(block, group * GROUP_VALUES + i, code);
    }
}
