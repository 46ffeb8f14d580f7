// The search for types with an offset. The nominal grid runs from a group's least value to its
// greatest. Each candidate moves those two ends, rounds the group, and fits a step and an offset to
// those levels. A type lists its candidates, best first:
//
//   CANDIDATE_MARGINS   pairs: how many nominal steps the low and the high end move inward
//   CANDIDATE_COUNTS    how many of them each effort tries
//
// Steps and offsets within a search are in nominal steps, from the middle of the group's range.
#pragma once

#include "core/kernels/levels/trial.h"

TABLE(int, candidate_counts, 3) = {CANDIDATE_COUNTS};
TABLE(float, candidate_margins, 2 * CANDIDATE_LIMIT) = {CANDIDATE_MARGINS};

#define HALF_SPAN (0.5F * as_float(HIGHEST_CODE))

STRUCT(fit) {
    lane step;
    lane offset;
    lane error; // less a constant of the group
};

OPERATION grid nominal_grid(bounds range) {
    lane step = (range.greatest - range.least) * divide(1.0F, as_float(HIGHEST_CODE));
    return make_grid(step, 0.5F * (range.greatest + range.least));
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

// The step that fits best when the offset is free. Where all levels are alike it is the nominal
// one.
OPERATION lane free_step(totals all, sums found, lane mean_level) {
    lane pull = all.weight * power_of_two(-12);
    return divide(found.xq - mean_level * all.x + pull, found.qq - mean_level * found.q + pull);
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

FUNCTION void search_scales(block_ref block) {
    grid nominal = nominal_grid(group_bounds(block, 0));
    pair values[SAMPLE_COUNT];
    pair weights[SAMPLE_COUNT];
    sample_values(block, 0, nominal, values);
    sample_weights(block, 0, weights);
    totals all = sum_samples(values, weights);
    lane inverse_weight = divide(1.0F, all.weight);

    fit best = no_fit();
    for (int i = 0; i < candidate_counts[block_effort(block)]; i++) {
        sums found = try_candidate(values, weights, i);
        lane step = free_step(all, found, found.q * inverse_weight);
        lane offset = (all.x - step * found.q) * inverse_weight;
        best = better_fit(best, make_fit(all, found, step, offset));
    }
    set_scale(block, STORED_STEP, stored_half(block, best.step * nominal.step));
    set_scale(block, STORED_OFFSET,
              stored_half(block, nominal.offset + best.offset * nominal.step));
}

#else

// Sets the best multiples of the block's step and offset for one group.
FUNCTION void search_group(block_ref block, int group, grid nominal, grid whole) {
    pair values[SAMPLE_COUNT];
    pair weights[SAMPLE_COUNT];
    sample_values(block, group, nominal, values);
    sample_weights(block, group, weights);
    totals all = sum_samples(values, weights);
    lane inverse_weight = divide(1.0F, all.weight);
    lane step_unit = whole.step * nominal.inverse_step;
    lane per_step_unit = nominal.step * whole.inverse_step;
    lane offset_unit = whole.offset * nominal.inverse_step;
    lane per_offset_unit = divide(1.0F, offset_unit);
    lane zero = -nominal.offset * nominal.inverse_step;

    fit best = no_fit();
    for (int i = 0; i < candidate_counts[block_effort(block)]; i++) {
        sums found = try_candidate(values, weights, i);
        lane step = free_step(all, found, found.q * inverse_weight);
        step = nearest_multiple(step * per_step_unit) * step_unit;
        lane offset = (all.x - step * found.q) * inverse_weight;
        offset = zero - nearest_multiple((zero - offset) * per_offset_unit) * offset_unit;
        step = divide(found.xq - offset * found.q, found.qq);
        step = nearest_multiple(step * per_step_unit) * step_unit;
        best = better_fit(best, make_fit(all, found, step, offset));
    }
    set_scale(block, STEP_MULTIPLE(group), to_ilane(nearest_multiple(best.step * per_step_unit)));
    set_scale(block, OFFSET_MULTIPLE(group),
              to_ilane(nearest_multiple((zero - best.offset) * per_offset_unit)));
}

FUNCTION void search_scales(block_ref block) {
    bounds ranges[GROUP_COUNT];
    lane widest = splat(0.0F);
    lane deepest = splat(0.0F);
    for (int group = 0; group < GROUP_COUNT; group++) {
        // No offset is above zero, and a range of one value has no step to measure in.
        bounds range = group_bounds(block, group);
        range.least = minimum(range.least, 0.0F);
        range.greatest = maximum(range.greatest, range.least * 0.875F);
        ranges[group] = range;
        widest = maximum(widest, range.greatest - range.least);
        deepest = maximum(deepest, -range.least);
    }
    lane step = widest * divide(STEP_ROOM, as_float(HIGHEST_CODE * HIGHEST_MULTIPLE));
    lane offset = deepest * divide(OFFSET_ROOM, as_float(HIGHEST_MULTIPLE));
    set_scale(block, STORED_STEP, stored_unit(block, step));
    set_scale(block, STORED_OFFSET, stored_unit(block, offset));
    grid whole = make_grid(half_in_block(block, scale_at(block, STORED_STEP)),
                           half_in_block(block, scale_at(block, STORED_OFFSET)));
    for (int group = 0; group < GROUP_COUNT; group++) {
        search_group(block, group, nominal_grid(ranges[group]), whole);
    }
}

#endif
