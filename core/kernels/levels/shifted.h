// The search for types with an offset. The nominal grid runs from a group's least value to its
// greatest. Each candidate moves those two ends, rounds the group, and fits a step and an offset to
// those levels. A type lists its candidates, best first, in CANDIDATE_MARGINS: pairs of how many
// nominal steps the low and the high end move inward.
//
// Steps and offsets within a search are in nominal steps, from the middle of the group's range.
#pragma once

#include "core/kernels/levels/trial.h"

TABLE(float, candidate_margins, 2 * CANDIDATE_LIMIT) = {CANDIDATE_MARGINS};

#define HALF_SPAN (0.5F * as_float(HIGHEST_CODE))

STRUCT(fit) {
    lane step;
    lane offset;
    lane error; // less a constant of the group
};

OPERATION grid nominal_grid(bounds range) {
    lane step = (range.greatest - range.least) * divide(1.0F, as_float(HIGHEST_CODE));
    lane middle = 0.5F * (range.greatest + range.least);
    // Rounding would move the middle of a range of a few floats.
    return make_grid(
        select(step > magnitude(middle) * power_of_two(-20), unless_negligible(step), 0.0F),
        middle);
}

OPERATION fit no_fit(void) {
    fit none;
    none.step = splat(1.0F);
    none.offset = splat(-HALF_SPAN);
    none.error = splat(1e30F);
    return none;
}

OPERATION fit better_fit(fit best, fit next) {
    mask is_better = next.error < best.error;
    best.step = select(is_better, next.step, best.step);
    best.offset = select(is_better, next.offset, best.offset);
    best.error = minimum(next.error, best.error);
    return best;
}

OPERATION sums try_candidate(IN(pair, values, SAMPLE_COUNT), IN(pair, weights, SAMPLE_COUNT),
                             int candidate) {
    float low = candidate_margins[2 * candidate];
    float span = as_float(HIGHEST_CODE) - low - candidate_margins[2 * candidate + 1];
    return try_grid(values, weights, divide(as_float(HIGHEST_CODE), span), splat(low - HALF_SPAN));
}

// The best step when the offset is free. A slight pull makes it 1 where all levels are alike.
OPERATION lane free_step(totals all, sums found) {
    lane mean_level = found.q * all.per_weight;
    lane pull = all.weight * power_of_two(-12);
    return divide(found.xq - mean_level * all.x + pull, found.qq - mean_level * found.q + pull);
}

OPERATION lane free_offset(totals all, sums found, lane step) {
    return (all.x - step * found.q) * all.per_weight;
}

OPERATION fit make_fit(totals all, sums found, lane step, lane offset) {
    fit made;
    made.step = step;
    made.offset = offset;
    made.error = step * (step * found.qq + 2.0F * (offset * found.q - found.xq)) +
                 offset * (offset * all.weight - 2.0F * all.x);
    return made;
}

#if GROUP_COUNT == 1

FUNCTION void search_scales(block_ref block, bounds range) {
    grid nominal = nominal_grid(range);
    pair values[SAMPLE_COUNT];
    pair weights[SAMPLE_COUNT];
    sample_values(block, 0, nominal, values);
    sample_weights(block, 0, values, weights);
    totals all = sum_samples(values, weights);

    fit best = no_fit();
    for (int i = 0; i < candidate_count(block); i++) {
        sums found = try_candidate(values, weights, i);
        lane step = free_step(all, found);
        best = better_fit(best, make_fit(all, found, step, free_offset(all, found, step)));
    }
    lane offset = nominal.offset + best.offset * nominal.step;
    set_scale(block, STORED_OFFSET, stored_half(block, offset));
    // Where all values are equal, one step makes up for the offset's rounding.
    lane remainder = offset - half_in_block(block, scale_at(block, STORED_OFFSET));
    lane step = select(nominal.step > 0.0F, best.step * nominal.step, remainder);
    set_scale(block, STORED_STEP, stored_half(block, step));
}

#else

TABLE(int, deepest_multiples, ATTEMPT_LIMIT) = {DEEPEST_MULTIPLES};

// No offset is above zero, and a range of one value has no step to measure in.
OPERATION bounds reachable(bounds range) {
    range.least = minimum(range.least, 0.0F);
    range.greatest = maximum(range.greatest, range.least * 0.875F);
    return range;
}

// Sets the best multiples of the block's step and offset for one group. Returns its error, less a
// constant.
FUNCTION lane search_group(block_ref block, int group, bounds range) {
    grid nominal = nominal_grid(reachable(range));
    pair values[SAMPLE_COUNT];
    pair weights[SAMPLE_COUNT];
    sample_values(block, group, nominal, values);
    lane weight_unit = sample_weights(block, group, values, weights);
    totals all = sum_samples(values, weights);
    lane step_unit = half_in_block(block, scale_at(block, STORED_STEP)) * nominal.inverse_step;
    lane per_step_unit = divide(1.0F, step_unit);
    lane offset_unit = half_in_block(block, scale_at(block, STORED_OFFSET)) * nominal.inverse_step;
    lane per_offset_unit = divide(1.0F, offset_unit);
    lane zero = -nominal.offset * nominal.inverse_step;

    // Each stage is a long chain; in a loop of its own, a CPU overlaps those of many candidates.
    int count = candidate_count(block);
    sums found[CANDIDATE_LIMIT];
    lane steps[CANDIDATE_LIMIT];
    lane offsets[CANDIDATE_LIMIT];
    for (int i = 0; i < count; i++) {
        found[i] = try_candidate(values, weights, i);
    }
    for (int i = 0; i < count; i++) {
        steps[i] = nearest_multiple(free_step(all, found[i]) * per_step_unit) * step_unit;
    }
    for (int i = 0; i < count; i++) {
        lane depth = zero - free_offset(all, found[i], steps[i]);
        offsets[i] = zero - nearest_multiple(depth * per_offset_unit) * offset_unit;
    }
    for (int i = 0; i < count; i++) {
        lane step = divide(found[i].xq - offsets[i] * found[i].q, found[i].qq);
        steps[i] = nearest_multiple(step * per_step_unit) * step_unit;
    }
    fit best = no_fit();
    for (int i = 0; i < count; i++) {
        best = better_fit(best, make_fit(all, found[i], steps[i], offsets[i]));
    }
    set_scale(block, STEP_MULTIPLE(group), to_ilane(nearest_multiple(best.step * per_step_unit)));
    set_scale(block, OFFSET_MULTIPLE(group),
              to_ilane(nearest_multiple((zero - best.offset) * per_offset_unit)));
    return best.error * weight_unit * (nominal.step * nominal.step);
}

FUNCTION void choose_units(block_ref block, IN(bounds, ranges, GROUP_COUNT), int attempt) {
    lane widest = splat(0.0F);
    lane deepest = splat(0.0F);
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        bounds range = reachable(ranges[group]);
        widest = maximum(widest, range.greatest - range.least);
        deepest = maximum(deepest, -range.least);
    }
    lane step = divide(widest, as_float(HIGHEST_CODE * widest_multiples[attempt]));
    lane offset = divide(deepest, as_float(deepest_multiples[attempt]));
    set_scale(block, STORED_STEP, stored_unit(block, step));
    set_scale(block, STORED_OFFSET, stored_unit(block, offset));
}

#endif
