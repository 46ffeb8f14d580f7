// The search for types with an offset. The nominal grid runs from a group's least value to its
// greatest. Each candidate moves those two ends, rounds the group, and fits a step and an offset to
// those levels. A type lists its candidates, best first, in CANDIDATE_MARGINS: pairs of how many
// hundredths of a nominal step the low and the high end move inward.
//
// Steps and offsets within a search are in nominal steps, from the middle of the group's range.
#pragma once

#include "core/kernels/levels/trial.h"

TABLE(int, candidate_margins, 2 * CANDIDATE_LIMIT) = {CANDIDATE_MARGINS};

#define HALF_SPAN (0.5F * as_float(HIGHEST_CODE))

STRUCT(fit) {
    lane step;
    lane offset;
    lane error; // less a constant of the group
    lane q;
    lane qq;
    lane xq;
};

STRUCT(totals) {
    lane weight;
    lane per_weight;
    lane x;
};

// In a block of several groups no offset is above zero, and a range of one value has no step to
// measure in.
OPERATION bounds reachable(bounds range) {
    if (GROUP_COUNT > 1) {
        range.least = minimum(range.least, 0.0F);
        range.greatest = maximum(range.greatest, range.least * 0.875F);
    }
    return range;
}

OPERATION grid nominal_grid(bounds range) {
    range = reachable(range);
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
    none.q = splat(0.0F);
    none.qq = none.q;
    none.xq = none.q;
    return none;
}

OPERATION fit better_fit(fit best, fit next) {
    mask is_better = next.error < best.error;
    best.step = select(is_better, next.step, best.step);
    best.offset = select(is_better, next.offset, best.offset);
    best.q = select(is_better, next.q, best.q);
    best.qq = select(is_better, next.qq, best.qq);
    best.xq = select(is_better, next.xq, best.xq);
    best.error = minimum(next.error, best.error);
    return best;
}

OPERATION totals sum_samples(block_ref block, int group, IN(pair, samples, SAMPLE_WORDS)) {
    ilane x = isplat(0);
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        x += pair_dot(sampled_weight(block, group, i), samples[i]);
    }
    totals found;
    found.weight = weight_sum(block, group);
    found.per_weight = divide(1.0F, found.weight);
    found.x = to_lane(x) * (1.0F / as_float(SAMPLE_PARTS));
    return found;
}

OPERATION sums try_candidate(block_ref block, int group, IN(pair, samples, SAMPLE_WORDS),
                             int candidate) {
    int low = candidate_margins[2 * candidate];
    int high = candidate_margins[2 * candidate + 1];
    int span = 100 * HIGHEST_CODE - low - high;
    int factor = (100 * HIGHEST_CODE * (32768 / SAMPLE_PARTS) + span / 2) / span;
    int shift = ((50 * HIGHEST_CODE - low) * SAMPLE_PARTS + 50) / 100;
    // Most candidates move the ends so little that those still round to the outer levels.
    int end = HIGHEST_CODE * SAMPLE_PARTS / 2;
    bool is_inside = (shift - end) * factor >= -0x4000 &&
                     (shift + end) * factor < HIGHEST_CODE * 0x8000 + 0x4000;
    if (HAS_SHORT_SUM && is_inside) {
        return try_even_grid(block, group, samples, factor, shift, false);
    }
    return try_even_grid(block, group, samples, factor, shift, true);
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
    made.q = found.q;
    made.qq = found.qq;
    made.xq = found.xq;
    made.error = step * (step * found.qq + 2.0F * (offset * found.q - found.xq)) +
                 offset * (offset * all.weight - 2.0F * all.x);
    return made;
}

#if GROUP_COUNT == 1

FUNCTION void search_prepared_scales(block_ref block, bounds range) {
    grid nominal = nominal_grid(range);
    pair samples[SAMPLE_WORDS];
    take_samples(block, 0, nominal, samples);
    totals all = sum_samples(block, 0, samples);

    fit best = no_fit();
    for (int i = 0; i < candidate_count(block); i++) {
        sums found = try_candidate(block, 0, samples, i);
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

// Adds a group's fit. Its depth is how far its offset lies below zero.
OPERATION error_surface add_fit(error_surface surface, totals all, fit best, lane depth,
                                lane worth) {
    lane step = best.step * worth;
    lane drop = depth * worth;
    surface.error += best.error * worth;
    surface.aa += step * best.step * best.qq;
    surface.ab -= step * depth * best.q;
    surface.bb += drop * depth * all.weight;
    surface.a_gain += step * (best.xq - best.step * best.qq - best.offset * best.q);
    surface.b_gain -= drop * (all.x - best.step * best.q - best.offset * all.weight);
    return surface;
}

// Sets the best multiples of the block's step and offset for one group, and adds its error to the
// block's.
FUNCTION error_surface search_prepared_group(block_ref block, int group, grid nominal,
                                             error_surface surface) {
    pair samples[SAMPLE_WORDS];
    take_samples(block, group, nominal, samples);
    totals all = sum_samples(block, group, samples);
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
        found[i] = try_candidate(block, group, samples, i);
    }
    for (int i = 0; i < count; i++) {
        steps[i] = nearest_multiple(free_step(all, found[i]) * per_step_unit) * step_unit;
    }
    for (int i = 0; i < count; i++) {
        lane depth = zero - free_offset(all, found[i], steps[i]);
        offsets[i] = zero - nearest_multiple(depth * per_offset_unit) * offset_unit;
    }
    fit best = no_fit();
    for (int i = 0; i < count; i++) {
        best = better_fit(best, make_fit(all, found[i], steps[i], offsets[i]));
    }
    set_scale(block, STEP_MULTIPLE(group), to_ilane(nearest_multiple(best.step * per_step_unit)));
    set_scale(block, OFFSET_MULTIPLE(group),
              to_ilane(nearest_multiple((zero - best.offset) * per_offset_unit)));
    lane worth = weight_unit(block, group) * (nominal.step * nominal.step);
    return add_fit(surface, all, best, zero - best.offset, worth);
}

// Moves the block's step and offset to the surface's lowest point. Returns the error there.
FUNCTION lane refit_units(block_ref block, error_surface surface) {
    // A slight pull keeps both where they are if the surface is flat in some direction.
    lane pull = (surface.aa + surface.bb) * power_of_two(-16);
    lane per_aa = divide(1.0F, surface.aa + pull);
    lane lean = surface.ab * per_aa;
    lane b = divide(surface.b_gain - lean * surface.a_gain, surface.bb + pull - lean * surface.ab);
    b = clamped(b, -MOST_REFIT, MOST_REFIT);
    lane a = clamped(surface.a_gain * per_aa - lean * b, -MOST_REFIT, MOST_REFIT);
    change_unit(block, STORED_STEP, a);
    change_unit(block, STORED_OFFSET, b);
    return surface.error - a * surface.a_gain - b * surface.b_gain;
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
