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

OPERATION sums try_candidate(block_ref block, int group, IN(pair, samples, SAMPLE_WORDS),
                             int candidate) {
    return try_grid(block, group, samples,
                    candidate_levels[candidate] * (1.0F / as_float(LOWEST_LEVEL)));
}

#if GROUP_COUNT == 1

FUNCTION void search_prepared_scales(block_ref block, bounds range) {
    grid nominal = nominal_grid(range);
    pair samples[SAMPLE_WORDS];
    take_samples(block, 0, nominal, samples);

    lane best_step = splat(1.0F);
    lane best_merit = splat(0.0F);
    for (int i = 0; i < candidate_count(block); i++) {
        sums found = try_candidate(block, 0, samples, i);
        lane step = divide(found.xq, found.qq);
        lane merit = step * found.xq;
        best_step = select(merit > best_merit, step, best_step);
        best_merit = maximum(merit, best_merit);
    }
    set_scale(block, STORED_STEP, stored_half(block, best_step * nominal.step));
}

#else

// Sets the best multiple of the block's step for one group, and adds its error to the block's.
FUNCTION error_surface search_prepared_group(block_ref block, int group, grid nominal,
                                             error_surface surface) {
    pair samples[SAMPLE_WORDS];
    take_samples(block, group, nominal, samples);
    lane unit = half_in_block(block, scale_at(block, STORED_STEP)) * nominal.inverse_step;
    lane per_unit = divide(1.0F, unit);

    // The fit is a long chain; in a loop of its own, a CPU overlaps those of many candidates.
    int count = candidate_count(block);
    sums found[CANDIDATE_LIMIT];
    for (int i = 0; i < count; i++) {
        found[i] = try_candidate(block, group, samples, i);
    }
    lane best_multiple = splat(0.0F);
    lane best_error = splat(0.0F);
    lane best_square = splat(0.0F);
    for (int i = 0; i < count; i++) {
        lane multiple = nearest_multiple(divide(found[i].xq, found[i].qq) * per_unit);
        lane step = multiple * unit;
        lane square = step * step * found[i].qq;
        lane error = square - (step + step) * found[i].xq;
        best_multiple = select(error < best_error, multiple, best_multiple);
        best_square = select(error < best_error, square, best_square);
        best_error = minimum(error, best_error);
    }
    set_scale(block, STEP_MULTIPLE(group), to_ilane(best_multiple));
    lane worth = weight_unit(block, group) * (nominal.step * nominal.step);
    surface.error += best_error * worth;
    surface.aa += best_square * worth;
    surface.a_gain -= 0.5F * (best_square + best_error) * worth;
    return surface;
}

// Moves the block's step to the surface's lowest point. Returns the error there.
FUNCTION lane refit_units(block_ref block, error_surface surface) {
    lane a = clamped(divide(surface.a_gain, surface.aa), -MOST_REFIT, MOST_REFIT);
    change_unit(block, STORED_STEP, a);
    return surface.error - a * surface.a_gain;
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
