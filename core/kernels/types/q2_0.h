// Q2_0: 64 values in 18 bytes.
//
//   F16 step | 16 bytes of 2-bit codes, lowest bits first        value = step * (code - 1)
//
// ggml takes the largest magnitude for the step, which suits ternary weights and never uses the
// fourth level. Such weights get ggml's bytes here. For others the search uses all four levels,
// and a negative step puts the long side below zero.
#pragma once

#define BLOCK_VALUES 64
#define BLOCK_BYTES 18
#define GROUP_VALUES 64
#define HAS_OFFSET 0
#define HAS_PLAIN_ROUNDING false
#define LOWEST_LEVEL (-1)

#define STEP_AT 0
#define CODE_LOW_BITS 2
#define CODE_LOW_AT(i) (16 + 2 * (i))
#define CODE_HIGH_BITS 0

#include "core/kernels/levels/layout.h"

// Steps to try, as multiples of `typical_size`, and how many of them each effort tries.
TABLE(float, step_factors, 12) = {0.8F,  -0.8F,  0.65F, -0.65F, 0.95F, -0.95F,
                                  0.72F, -0.72F, 0.55F, -0.55F, 1.1F,  -1.1F};
TABLE(int, factor_counts, 3) = {2, 6, 12};

// A later candidate must win by more than the sums' rounding.
#define CLEAR_GAIN 1.00002F

STRUCT(fit) {
    lane step;
    lane merit; // what the step takes off the weighted squared error
};

// sum(w x x) / sum(w |x|)
FUNCTION lane typical_size(block_ref block) {
    lane sizes = splat(0.0F);
    lane squares = splat(0.0F);
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i++) {
        lane weighted = weight_at(block, i) * magnitude(value_at(block, i));
        sizes += weighted;
        squares += weighted * magnitude(value_at(block, i));
    }
    return divide(squares, sizes);
}

FUNCTION mask is_ternary(block_ref block, lane largest) {
    mask holds = negated(nowhere());
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i++) {
        lane size = magnitude(value_at(block, i));
        holds = both(holds, either(size == 0.0F, size == largest));
    }
    return holds;
}

// Rounds the block on a trial step, fits a step to those levels, and returns the better fit.
FUNCTION fit try_step(block_ref block, lane trial, fit best) {
    lane inverse = divide(1.0F, trial);
    lane qq = splat(0.0F);
    lane xq = splat(0.0F);
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i++) {
        lane level = round_even(clamped(value_at(block, i) * inverse, -1.0F, 2.0F));
        lane weighted = weight_at(block, i) * level;
        qq += weighted * level;
        xq += weighted * value_at(block, i);
    }
    lane step = divide(xq, qq);
    mask is_better = step * xq > best.merit * CLEAR_GAIN;
    best.step = select(is_better, step, best.step);
    best.merit = select(is_better, step * xq, best.merit);
    return best;
}

FUNCTION void choose_scales(block_ref block) {
    fit best;
    best.step = splat(0.0F);
    best.merit = splat(0.0F);
    // A block that already lies on a grid gets that grid from the first trial.
    lane extreme = extreme_of(group_bounds(block, 0));
    mask has_three = is_ternary(block, magnitude(extreme));
    best = try_step(block, select(has_three, magnitude(extreme), 0.5F * extreme), best);
    lane size = typical_size(block);
    for (int i = 0; i < factor_counts[block_effort(block)]; i++) {
        best = try_step(block, size * step_factors[i], best);
    }
    set_scale(block, STORED_STEP, stored_half(block, best.step));
}

FUNCTION void quantize_group(block_ref block, int group) {
    grid on = group_grid(block, group);
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i++) {
        set_code(block, i, nearest_code(on, value_at(block, i)));
    }
}
