// The search for types whose levels lie around zero. The nominal step puts a group's extreme value
// on the lowest level. Each candidate puts it elsewhere, rounds the group, and fits a step to those
// levels. A type lists its candidates, best first, in CANDIDATE_LEVELS: where the extreme lands.
#pragma once

#include "core/kernels/levels/trial.h"

TABLE(float, candidate_levels, CANDIDATE_LIMIT) = {CANDIDATE_LEVELS};

OPERATION grid nominal_grid(bounds range) {
    lane step = extreme_of(range) * divide(1.0F, as_float(LOWEST_LEVEL));
    return make_grid(unless_negligible(step), splat(0.0F));
}

OPERATION lane candidate_gain(int candidate) {
    return candidate_levels[candidate] * divide(1.0F, as_float(LOWEST_LEVEL));
}

#if GROUP_COUNT == 1

FUNCTION void search_scales(block_ref block, bounds range) {
    grid nominal = nominal_grid(range);
    sample_lane values[SAMPLE_COUNT];
    sample_lane weights[SAMPLE_COUNT];
    sample_values(block, 0, nominal, values);
    sample_weights(block, 0, values, weights);

    lane best_step = splat(1.0F);
    lane best_merit = splat(0.0F);
    for (int i = 0; i < candidate_count(block); i++) {
        sums found = try_grid(values, weights, candidate_gain(i), splat(0.0F));
        lane step = divide(found.xq, found.qq);
        lane merit = step * found.xq;
        best_step = select(merit > best_merit, step, best_step);
        best_merit = maximum(merit, best_merit);
    }
    set_scale(block, STORED_STEP, stored_half(block, best_step * nominal.step));
}

#else

// Sets the best multiple of the block's step for one group. Returns its error, less a constant.
FUNCTION lane search_group(block_ref block, int group, bounds range) {
    grid nominal = nominal_grid(range);
    sample_lane values[SAMPLE_COUNT];
    sample_lane weights[SAMPLE_COUNT];
    sample_values(block, group, nominal, values);
    lane weight_unit = sample_weights(block, group, values, weights);
    lane unit = half_in_block(block, scale_at(block, STORED_STEP)) * nominal.inverse_step;
    lane per_unit = divide(1.0F, unit);

    lane best_multiple = splat(0.0F);
    lane best_error = splat(0.0F);
    for (int i = 0; i < candidate_count(block); i++) {
        sums found = try_grid(values, weights, candidate_gain(i), splat(0.0F));
        lane multiple = nearest_multiple(divide(found.xq, found.qq) * per_unit);
        lane step = multiple * unit;
        lane error = step * (step * found.qq - 2.0F * found.xq);
        best_multiple = select(error < best_error, multiple, best_multiple);
        best_error = minimum(error, best_error);
    }
    set_scale(block, STEP_MULTIPLE(group), to_ilane(best_multiple));
    return best_error * weight_unit * (nominal.step * nominal.step);
}

FUNCTION void choose_units(block_ref block, IN(bounds, ranges, GROUP_COUNT), int attempt) {
    lane extreme = splat(0.0F);
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        lane next = extreme_of(ranges[group]);
        extreme = select(magnitude(next) > magnitude(extreme), next, extreme);
    }
    lane step = divide(extreme, as_float(-LOWEST_LEVEL * widest_multiples[attempt]));
    set_scale(block, STORED_STEP, stored_unit(block, step));
}

#endif
