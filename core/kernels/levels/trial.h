// The inner loop of every search: round a group on a trial grid, and sum what a weighted least
// squares fit to those levels needs. A trial only ranks grids, so even levels are tried on 16-bit
// copies of the values and weights.
//
// A type says how hard each effort searches:
//
//   QUICKEST_CANDIDATES, DEFAULT_CANDIDATES   how many of its candidates to try
//   CANDIDATE_LIMIT                           how many it has; the best effort tries them all
//   CANDIDATES_WITHOUT_IMPORTANCE             the default effort's count there, if it is another
//   WIDEST_MULTIPLES, DEEPEST_MULTIPLES       in a block of several groups, the multiples that the
//       largest nominal step and offset get. One below the highest leaves that group room to grow.
//       The best effort attempts all four, and the others the first.
#pragma once

#include "core/kernels/lanes/pairs.h"
#include "core/kernels/levels/grid.h"

#if GROUP_COUNT > 1
#define ATTEMPT_LIMIT 4
TABLE(int, widest_multiples, ATTEMPT_LIMIT) = {WIDEST_MULTIPLES};
#endif

#ifndef CANDIDATES_WITHOUT_IMPORTANCE
#define CANDIDATES_WITHOUT_IMPORTANCE DEFAULT_CANDIDATES
#endif

TABLE(int, candidate_counts, 3) = {QUICKEST_CANDIDATES, DEFAULT_CANDIDATES, CANDIDATE_LIMIT};

OPERATION int candidate_count(block_ref block) {
    if (block_effort(block) == DEFAULT_EFFORT && !block_has_importance(block)) {
        return CANDIDATES_WITHOUT_IMPORTANCE;
    }
    return candidate_counts[block_effort(block)];
}

// Weighted sums over a group, of sampled values x and their levels q.
STRUCT(sums) {
    lane q; // only with an offset
    lane qq;
    lane xq;
};

STRUCT(totals) {
    lane weight;
    lane per_weight;
    lane x;
};

#if HAS_LEVEL_TABLE

#define sample_lane lane
#define SAMPLE_COUNT GROUP_VALUES

OPERATION void sample_values(block_ref block, int group, grid nominal,
                             OUT(lane, values, SAMPLE_COUNT)) {
    ROLLED
    for (int i = 0; i < GROUP_VALUES; i++) {
        values[i] = value_at(block, group * GROUP_VALUES + i) * nominal.inverse_step;
    }
}

OPERATION lane sample_weights(block_ref block, int group, IN(lane, values, SAMPLE_COUNT),
                              OUT(lane, weights, SAMPLE_COUNT)) {
    UNUSED(values);
    ROLLED
    for (int i = 0; i < GROUP_VALUES; i++) {
        weights[i] = weight_at(block, group * GROUP_VALUES + i);
    }
    return splat(1.0F);
}

OPERATION sums try_grid(IN(lane, values, SAMPLE_COUNT), IN(lane, weights, SAMPLE_COUNT), lane gain,
                        lane offset) {
    UNUSED(offset);
    sums found;
    found.q = splat(0.0F);
    found.qq = splat(0.0F);
    found.xq = splat(0.0F);
    ROLLED
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        lane level = level_of(nearest_ilane(rough_code(values[i] * gain)));
        lane weighted = weights[i] * level;
        found.qq += weighted * level;
        found.xq += weighted * values[i];
    }
    return found;
}

#else

#define sample_lane pair
#define SAMPLE_COUNT (GROUP_VALUES / 2)
// Parts of a nominal step. No sample is over 2^16 / GROUP_VALUES, so no sum overflows.
#define SAMPLE_PARTS 128.0F
// Brings the farthest sample to about 2^12, whose scaled square is 512.
#define DISTANCE_GAIN (64 / (HIGHEST_CODE + 1))
// A weight times a level fits 16 bits.
#define HEAVIEST_SAMPLE as_float(32767 / (HAS_OFFSET == 1 ? HIGHEST_LEVEL : -LOWEST_LEVEL))

// A group's values, in steps of a nominal grid and from its offset.
OPERATION void sample_values(block_ref block, int group, grid nominal,
                             OUT(pair, values, SAMPLE_COUNT)) {
    lane factor = nominal.inverse_step * SAMPLE_PARTS;
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        lane even = value_at(block, group * GROUP_VALUES + 2 * i);
        lane odd = value_at(block, group * GROUP_VALUES + 2 * i + 1);
#if HAS_OFFSET
        even -= nominal.offset;
        odd -= nominal.offset;
#endif
        values[i] = make_pair(nearest_ilane(even * factor), nearest_ilane(odd * factor));
    }
}

// Without importance, the ends of a group's range weigh twice as much as its middle.
OPERATION void weigh_by_distance(IN(pair, values, SAMPLE_COUNT), OUT(pair, weights, SAMPLE_COUNT)) {
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        pair stretched = pair_product(values[i], twice(DISTANCE_GAIN));
        weights[i] = pair_sum(pair_scaled(stretched, stretched), twice(512));
    }
}

// No weight falls to zero, and the floor on the heaviest keeps the factor finite. Returns what
// compares this group's sums with those of another.
OPERATION lane sample_weights(block_ref block, int group, IN(pair, values, SAMPLE_COUNT),
                              OUT(pair, weights, SAMPLE_COUNT)) {
    if (WEIGHS_ITSELF && !block_has_importance(block)) {
        weigh_by_distance(values, weights);
        return splat(1.0F);
    }
    int first = group * GROUP_VALUES;
    lane heaviest = power_of_two(-112);
    UNROLL
    for (int i = first; i < first + GROUP_VALUES; i += 2) {
        heaviest = maximum(heaviest, maximum(weight_at(block, i), weight_at(block, i + 1)));
    }
    lane factor = divide(HEAVIEST_SAMPLE, heaviest);
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        pair rounded = make_pair(nearest_ilane(weight_at(block, first + 2 * i) * factor),
                                 nearest_ilane(weight_at(block, first + 2 * i + 1) * factor));
        weights[i] = pair_maximum(rounded, twice(1));
    }
    return heaviest;
}

OPERATION totals sum_samples(IN(pair, values, SAMPLE_COUNT), IN(pair, weights, SAMPLE_COUNT)) {
    ilane weight = isplat(0);
    ilane x = isplat(0);
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        weight += pair_dot(weights[i], twice(1));
        x += pair_dot(weights[i], values[i]);
    }
    totals found;
    found.weight = to_lane(weight);
    found.per_weight = divide(1.0F, found.weight);
    found.x = to_lane(x) * (1.0F / SAMPLE_PARTS);
    return found;
}

// Gives each sampled value the level nearest to (x - offset) * gain. Both are below 100 in size.
OPERATION sums try_grid(IN(pair, values, SAMPLE_COUNT), IN(pair, weights, SAMPLE_COUNT), lane gain,
                        lane offset) {
    pair factor = twice(nearest_ilane(gain * (32768.0F / SAMPLE_PARTS)));
    pair shift = twice(nearest_ilane(offset * -SAMPLE_PARTS));
    ilane q = isplat(0);
    ilane qq = isplat(0);
    ilane xq = isplat(0);
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        pair level = pair_scaled(HAS_OFFSET == 1 ? pair_sum(values[i], shift) : values[i], factor);
        level = pair_minimum(pair_maximum(level, twice(LOWEST_LEVEL)), twice(HIGHEST_LEVEL));
        pair weighted = pair_product(weights[i], level);
        q += pair_dot(weights[i], level);
        qq += pair_dot(weighted, level);
        xq += pair_dot(weighted, values[i]);
    }
    sums found;
    found.q = to_lane(q);
    found.qq = to_lane(qq);
    found.xq = to_lane(xq) * (1.0F / SAMPLE_PARTS);
    return found;
}

#endif
