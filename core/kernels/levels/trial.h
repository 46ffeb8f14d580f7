// The inner loop of every search: round a group on a trial grid, and sum what a weighted least
// squares fit to those levels needs. A trial only ranks grids, so it runs on 16-bit samples of the
// values and weights, of which a CPU multiplies twice as many at once. No sum may overflow, since a
// CPU would wrap where a GPU does not. The samples of the weights suit every row of a matrix, so
// they are taken once. Candidates are listed best first, by their gain on GPT-2 and SmolLM2.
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

#define SAMPLE_COUNT (GROUP_VALUES / 2)
#define SAMPLE_WORDS (HAS_LEVEL_TABLE == 1 ? 3 * SAMPLE_COUNT : SAMPLE_COUNT)
// Parts of a nominal step. No even sample is over 2^16 / GROUP_VALUES, so no sum overflows.
#define SAMPLE_PARTS 128

// What prepare_weights leaves, after the codes: the sampled weights, and for each group their sum
// and what compares its sums with those of another group.
#define WEIGHT_NOTE(group, i) (BLOCK_VALUES + (group) * (SAMPLE_COUNT + 2) + (i))
#define WEIGHT_SUM_NOTE(group) WEIGHT_NOTE(group, SAMPLE_COUNT)
#define WEIGHT_UNIT_NOTE(group) WEIGHT_NOTE(group, SAMPLE_COUNT + 1)
#define sampled_weight(block, group, i) pair_of_bits(code_at(block, WEIGHT_NOTE(group, i)))
#define weight_sum(block, group) from_bits(code_at(block, WEIGHT_SUM_NOTE(group)))
#define weight_unit(block, group) from_bits(code_at(block, WEIGHT_UNIT_NOTE(group)))

// Where even the weighted sum of levels fits 16 bits, it takes no multiplication.
#define HAS_SHORT_SUM (HAS_OFFSET == 1 && GROUP_COUNT > 1)
// So that a weight times a level fits 16 bits, or for a short sum half of a group's together.
// Uneven levels are tried with the roots of the weights, whose products' squares must sum to an
// int.
#if HAS_LEVEL_TABLE
#define HEAVIEST_SAMPLE (6000 * 6000)
#elif HAS_SHORT_SUM
#define HEAVIEST_SAMPLE (32767 / (HIGHEST_LEVEL + 1) - SAMPLE_COUNT)
#else
#define HEAVIEST_SAMPLE (32767 / (HAS_OFFSET == 1 ? HIGHEST_LEVEL : -LOWEST_LEVEL))
#endif

// A group's values, in steps of a nominal grid and from its offset.
OPERATION void sample_values(block_ref block, int group, grid nominal,
                             OUT(pair, values, SAMPLE_WORDS)) {
    lane factor = nominal.inverse_step * as_float(SAMPLE_PARTS);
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

OPERATION void note_weights(block_ref block, int group, IN(pair, weights, SAMPLE_COUNT),
                            lane unit) {
    ilane sum = isplat(0);
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        set_code(block, WEIGHT_NOTE(group, i), bits_of_pair(weights[i]));
        sum += pair_dot(weights[i], twice(1));
    }
    set_code(block, WEIGHT_SUM_NOTE(group), bits_of(to_lane(sum)));
    set_code(block, WEIGHT_UNIT_NOTE(group), bits_of(unit));
}

OPERATION ilane sample_of_weight(lane weight) {
    return nearest_ilane(HAS_LEVEL_TABLE == 1 ? weight * rough_inverse_root(weight) : weight);
}

// Of what must not exceed HEAVIEST_SAMPLE: the weights' sum, or the greatest.
OPERATION lane heavier(lane so_far, lane weight) {
    lane greater = maximum(so_far, weight);
    return HAS_SHORT_SUM ? so_far + weight : greater;
}

// No weight falls to zero, and the floor on the heaviest keeps the factor finite.
FUNCTION void sample_weights(block_ref block, int group) {
    int first = group * GROUP_VALUES;
    lane even = power_of_two(HAS_LEVEL_TABLE == 1 ? -100 : -112);
    lane odd = even;
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i += 2) {
        even = heavier(even, weight_at(block, first + i));
        odd = heavier(odd, weight_at(block, first + i + 1));
    }
    lane heaviest = maximum(even, odd);
    lane factor = divide(as_float(HEAVIEST_SAMPLE), heaviest);
    pair weights[SAMPLE_COUNT];
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        pair rounded = make_pair(sample_of_weight(weight_at(block, first + 2 * i) * factor),
                                 sample_of_weight(weight_at(block, first + 2 * i + 1) * factor));
        weights[i] = pair_maximum(rounded, twice(1));
    }
    note_weights(block, group, weights, heaviest);
}

#if HAS_PLAIN_ROUNDING

// Brings the farthest sample to about 2^12, whose scaled square is 512.
#define DISTANCE_GAIN (64 / (HIGHEST_CODE + 1))

// These types weigh a block themselves. Without importance, the ends of its range weigh twice as
// much as its middle.
OPERATION void weigh_samples(block_ref block, IN(pair, values, SAMPLE_COUNT)) {
    if (block_has_importance(block)) {
        sample_weights(block, 0);
        return;
    }
    pair weights[SAMPLE_COUNT];
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        pair stretched = pair_product(values[i], twice(DISTANCE_GAIN));
        weights[i] = pair_sum(pair_scaled(stretched, stretched), twice(512));
    }
    note_weights(block, 0, weights, splat(1.0F));
}

#else

#define weigh_samples(block, values)

#define HAS_PREPARE_WEIGHTS
FUNCTION void prepare_weights(block_ref block) {
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        sample_weights(block, group);
    }
}

#endif

#if HAS_LEVEL_TABLE

// A trial takes each value's code from the curve of rough_code, which is linear in x and in x |x|.
// After the samples come their x |x|, and their products with the roots of their weights.
#define SIGNED_SQUARE(i) (SAMPLE_COUNT + (i))
#define WEIGHTED(i) (2 * SAMPLE_COUNT + (i))

OPERATION void take_samples(block_ref block, int group, grid nominal,
                            OUT(pair, samples, SAMPLE_WORDS)) {
    sample_values(block, group, nominal, samples);
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        pair x = samples[i];
        samples[SIGNED_SQUARE(i)] = pair_scaled(x, pair_maximum(x, pair_product(x, twice(-1))));
        samples[WEIGHTED(i)] = pair_scaled(pair_sum(x, x), sampled_weight(block, group, i));
    }
}

// Gives each sampled value about the level nearest to x * gain, which is below 190 in size.
OPERATION sums try_grid(block_ref block, int group, IN(pair, samples, SAMPLE_WORDS), float gain) {
    float size = gain < 0.0F ? -gain : gain;
    pair slope = twice(as_int(gain * (CURVE_SLOPE * 65536.0F)));
    pair bend = twice(as_int(gain * size * (-CURVE_BEND * 16777216.0F)));
    ilane qq = isplat(0);
    ilane xq = isplat(0);
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        pair place =
            pair_sum(pair_scaled(samples[i], slope), pair_scaled(samples[SIGNED_SQUARE(i)], bend));
        pair level = pair_look_up(whole_levels, place, as_int(256.0F * (CURVE_MIDDLE + 0.5F)));
        pair weighted = pair_scaled(level, sampled_weight(block, group, i));
        qq += pair_dot(weighted, weighted);
        xq += pair_dot(weighted, samples[WEIGHTED(i)]);
    }
    sums found;
    found.q = splat(0.0F);
    found.qq = to_lane(qq);
    found.xq = to_lane(xq);
    return found;
}

#else

OPERATION void take_samples(block_ref block, int group, grid nominal,
                            OUT(pair, samples, SAMPLE_WORDS)) {
    sample_values(block, group, nominal, samples);
    weigh_samples(block, samples);
}

// Gives each sampled value the level nearest to (x + shift) * factor / 2^15. Without `clamps`, the
// caller knows that to be a level of the type, or one beyond.
OPERATION sums try_even_grid(block_ref block, int group, IN(pair, samples, SAMPLE_WORDS),
                             int factor, int shift, bool clamps) {
    pair short_q = twice(0);
    ilane q = isplat(0);
    ilane qq = isplat(0);
    ilane xq = isplat(0);
    UNROLL
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        pair level = pair_scaled(pair_sum(samples[i], twice(shift)), twice(factor));
        if (clamps) {
            level = pair_minimum(pair_maximum(level, twice(LOWEST_LEVEL)), twice(HIGHEST_LEVEL));
        }
        pair weighted = pair_product(sampled_weight(block, group, i), level);
        if (HAS_SHORT_SUM) {
            short_q = pair_sum(short_q, weighted);
        } else {
            q += pair_dot(weighted, twice(1));
        }
        qq += pair_dot(weighted, level);
        xq += pair_dot(weighted, samples[i]);
    }
    sums found;
    found.q = to_lane(HAS_SHORT_SUM ? pair_dot(short_q, twice(1)) : q);
    found.qq = to_lane(qq);
    found.xq = to_lane(xq) * (1.0F / as_float(SAMPLE_PARTS));
    return found;
}

OPERATION sums try_grid(block_ref block, int group, IN(pair, samples, SAMPLE_WORDS), float gain) {
    return try_even_grid(block, group, samples,
                         as_int(gain * as_float(32768 / SAMPLE_PARTS) + 0.5F), 0, true);
}

#endif

#if GROUP_COUNT > 1

// How a block's error depends on small relative changes a and b of its F16 step and offset:
//
//   error + aa a^2 + 2 ab a b + bb b^2 - 2 a_gain a - 2 b_gain b
STRUCT(error_surface) {
    lane error; // less a constant
    lane aa;
    lane a_gain;
#if HAS_OFFSET
    lane ab;
    lane bb;
    lane b_gain;
#endif
};

OPERATION error_surface flat_surface(void) {
    error_surface none;
    none.error = splat(0.0F);
    none.aa = none.error;
    none.a_gain = none.error;
#if HAS_OFFSET
    none.ab = none.error;
    none.bb = none.error;
    none.b_gain = none.error;
#endif
    return none;
}

#define MOST_REFIT 0.125F

OPERATION void change_unit(block_ref block, int index, lane change) {
    lane unit = half_in_block(block, scale_at(block, index));
    set_scale(block, index, stored_half(block, unit + unit * change));
}

#endif
