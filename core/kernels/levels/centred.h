// The search for types whose levels lie around zero. The nominal step puts a group's extreme value
// on the lowest level. Each candidate puts it elsewhere, rounds the group, and fits a step to those
// levels. A type lists its candidates, best first:
//
//   CANDIDATE_LEVELS    where the extreme value lands
//   CANDIDATE_COUNTS    how many of them each effort tries
#pragma once

#include "core/kernels/levels/trial.h"

TABLE(int, candidate_counts, 3) = {CANDIDATE_COUNTS};
TABLE(float, candidate_levels, CANDIDATE_LIMIT) = {CANDIDATE_LEVELS};

OPERATION grid nominal_grid(bounds range) {
    return make_grid(extreme_of(range) * divide(1.0F, as_float(LOWEST_LEVEL)), splat(0.0F));
}

OPERATION lane candidate_gain(int candidate) {
    return candidate_levels[candidate] * divide(1.0F, as_float(LOWEST_LEVEL));
}

#if GROUP_COUNT == 1

FUNCTION void search_scales(block_ref block) {
    grid nominal = nominal_grid(group_bounds(block, 0));
    sample_lane values[SAMPLE_COUNT];
    sample_lane weights[SAMPLE_COUNT];
    sample_values(block, 0, nominal, values);
    sample_weights(block, 0, weights);

    lane best_step = splat(1.0F);
    lane best_merit = splat(0.0F);
    for (int i = 0; i < candidate_counts[block_effort(block)]; i++) {
        sums found = try_grid(values, weights, candidate_gain(i), splat(0.0F));
        lane step = divide(found.xq, found.qq);
        lane merit = step * found.xq;
        best_step = select(merit > best_merit, step, best_step);
        best_merit = maximum(merit, best_merit);
    }
    set_scale(block, STORED_STEP, stored_half(block, best_step * nominal.step));
}

#else

// The best multiple of the block's step for one group.
FUNCTION ilane search_group(block_ref block, int group, grid nominal, lane block_step) {
    sample_lane values[SAMPLE_COUNT];
    sample_lane weights[SAMPLE_COUNT];
    sample_values(block, group, nominal, values);
    sample_weights(block, group, weights);
    lane unit = block_step * nominal.inverse_step;
    lane inverse_unit = divide(1.0F, unit);

    lane best_multiple = splat(0.0F);
    lane best_merit = splat(0.0F);
    for (int i = 0; i < candidate_counts[block_effort(block)]; i++) {
        sums found = try_grid(values, weights, candidate_gain(i), splat(0.0F));
        lane multiple = nearest_multiple(divide(found.xq, found.qq) * inverse_unit);
        lane step = multiple * unit;
        lane merit = step * (2.0F * found.xq - step * found.qq);
        best_multiple = select(merit > best_merit, multiple, best_multiple);
        best_merit = maximum(merit, best_merit);
    }
    return to_ilane(best_multiple);
}

FUNCTION void search_scales(block_ref block) {
    bounds ranges[GROUP_COUNT];
    lane extreme = splat(0.0F);
    for (int group = 0; group < GROUP_COUNT; group++) {
        ranges[group] = group_bounds(block, group);
        lane next = extreme_of(ranges[group]);
        extreme = select(magnitude(next) > magnitude(extreme), next, extreme);
    }
    lane wanted = extreme * divide(STEP_ROOM, as_float(LOWEST_LEVEL * LOWEST_MULTIPLE));
    set_scale(block, STORED_STEP, stored_unit(block, wanted));
    lane block_step = half_in_block(block, scale_at(block, STORED_STEP));
    for (int group = 0; group < GROUP_COUNT; group++) {
        ilane multiple = search_group(block, group, nominal_grid(ranges[group]), block_step);
        set_scale(block, STEP_MULTIPLE(group), multiple);
    }
}

#endif
