// The encoder of the types that round each value alone, to one of its group's levels.
//
// Once a group's step and offset are known, rounding is trivial. Finding them is not: the error is
// a jagged function of both, so nothing can descend on it. The search therefore samples it. A
// nominal grid spans the group's range; each candidate stretches or shifts that grid and rounds the
// group on it (trial.h); and weighted least squares fits a step and an offset to those levels
// (centred.h, shifted.h). In a block of several groups a fit is first rounded to multiples that can
// be stored, and judged after that. Last, the block's F16s are fitted to the winners.
//
// A trial only ranks grids: the stored codes always come from the floats and the stored scales.
// Those scales are finite for any values up to 65,504. A block that already lies on a grid of its
// type gets that grid (exact.h).
//
// A type's file describes it in macros. grid.h, layout.h, trial.h and the searches say which.
#pragma once

// After the codes come the notes of trial.h.
#define CODE_COUNT (BLOCK_VALUES + GROUP_COUNT * (GROUP_VALUES / 2 + 2))

#include "core/kernels/levels/exact.h"
#include "core/kernels/levels/grid.h"
#include "core/kernels/levels/layout.h"

#if HAS_OFFSET
#include "core/kernels/levels/shifted.h"
#else
#include "core/kernels/levels/centred.h"
#endif
#if HAS_PLAIN_ROUNDING
#include "core/kernels/levels/plain.h"
#endif

#if GROUP_COUNT > 1

// Returns the block's error, less a constant.
FUNCTION lane search_groups(block_ref block, IN(bounds, ranges, GROUP_COUNT), int attempt) {
    choose_units(block, ranges, attempt);
    grid nominal[GROUP_COUNT];
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        nominal[group] = nominal_grid(ranges[group]);
    }
    error_surface surface = flat_surface();
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        surface = search_prepared_group(block, group, nominal[group], surface);
    }
    return refit_units(block, surface);
}

// Sets one group's multiples of the block's F16s, from its values and weights as they are now.
FUNCTION void search_group(block_ref block, int group, bounds range) {
    sample_weights(block, group);
    search_prepared_group(block, group, nominal_grid(range), flat_surface());
}

// The best effort searches the groups again under other steps of the block, and keeps the best.
FUNCTION void search_prepared_scales(block_ref block, bounds first_range) {
    bounds ranges[GROUP_COUNT];
    ranges[0] = first_range;
    ROLLED
    for (int group = 1; group < GROUP_COUNT; group++) {
        ranges[group] = group_bounds(block, group);
    }
    int attempts = block_effort(block) == BEST_EFFORT ? ATTEMPT_LIMIT : 1;
    ilane kept[SCALE_COUNT];
    lane least_error = splat(0.0F);
    for (int attempt = 0; attempt < attempts; attempt++) {
        lane error = search_groups(block, ranges, attempt);
        if (attempt > 0) {
            restore_scales(block, error >= least_error, kept);
            error = minimum(error, least_error);
        }
        keep_scales(block, kept);
        least_error = error;
    }
}

#endif

// Sets the block's scales, from its values and weights as they are now.
FUNCTION void search_scales(block_ref block, bounds first_range) {
#ifdef HAS_PREPARE_WEIGHTS
    prepare_weights(block);
#endif
    search_prepared_scales(block, first_range);
}

FUNCTION void choose_scales(block_ref block) {
#if HAS_PLAIN_ROUNDING
    if (!SEARCHES(block_effort(block))) {
        choose_plain_scales(block);
        return;
    }
#endif
    bounds first_range = group_bounds(block, 0);
    search_prepared_scales(block, first_range);
    if (block_effort(block) != QUICKEST_EFFORT) {
        mask is_suspect = may_be_exact(block, first_range);
        if (any_lane(is_suspect)) {
            prefer_exact_scales(block, is_suspect);
        }
    }
}

FUNCTION void quantize_group(block_ref block, int group) {
#if HAS_PLAIN_ROUNDING
    if (!SEARCHES(block_effort(block))) {
        round_plainly(block);
        return;
    }
#endif
    grid on = group_grid(block, group);
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        int index = group * GROUP_VALUES + i;
        set_code(block, index, nearest_code(on, value_at(block, index)));
    }
}
