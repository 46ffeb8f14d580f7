// Choosing a codebook block's F16 and steps.
//
// A sub-block's error depends on its scale through a search, which is too slow to repeat for every
// F16 and step. So each sub-block is rounded at a few trial scales only. With the entries of one
// trial held fixed, its error is a parabola in the scale, and the lowest of those parabolas bounds
// the error at any scale. F16s and steps are compared on the parabolas alone. Then the block is
// rounded once more, at its stored scales, and those are fitted to the result. No step after the
// trials can raise the error.
//
// A type's settings, which were tuned on GPT-2 and SmolLM2:
//
//   GUESS_FACTOR, GUESS_SMOOTHING   see guess_scale
//   GUESS_LIMIT                     the same; optional
//   TRIAL_SPREAD                    how far from the guess the trials may lie, relative to it
//   TRIAL_COUNTS                    for each effort; a block has room for 128 parabolas at the
//                                   best, and for 64 at the others
#pragma once

// By effort. Finer levels gain more from the choice of a unit.
TABLE(int, trial_counts, 3) = {TRIAL_COUNTS};
TABLE(int, unit_counts, 3) = {1, GRID_WIDTH == 4 ? 7 : 3, 15};
#define UNIT_SPREAD (GRID_WIDTH == 4 ? 0.2F : 0.15F)

#define TILE_SUBS (TILE_GROUPS / SUB_GROUPS)
#define VERTEX_NOTE(sub, number) (SEARCH_NOTES + 2 * ((number)*SUB_COUNT + (sub)))
#define CURVATURE_NOTE(sub, number) (VERTEX_NOTE(sub, number) + 1)
// Where a sub-block chooses its shift, each scale is tried with both.
#define SHIFT_CHOICES (SIGNS == SUB_BLOCK_SHIFT ? 2 : 1)
#define SHIFT_BIT_OF(trial) ((trial) % SHIFT_CHOICES * STEP_COUNT)
// Between two trials, each group may take the better of their entries: a parabola for no search.
#define MIXES_TRIALS(block) (!IS_SHIFTED && block_effort(block) == DEFAULT_EFFORT)

// The factor for one of `count` tries, spaced evenly within `spread` of 1.
OPERATION lane spaced_factor(int number, int count, float spread) {
    return 1.0F + divide(spread * as_float(2 * number + 1 - count), as_float(count + 1));
}

// In proportion to sum(w |x|^3) / sum(w x^2), which leans toward the large values as the best scale
// does. The weights are smoothed, since a value that outweighs the rest may sit on any level.
// A limit, relative to the largest magnitude, lets the least trial put an outlier on the last
// level.
FUNCTION lane guess_scale(block_ref block, int sub) {
    lane total = splat(0.0F);
    UNROLL_ON_CPU
    for (int i = sub * SUB_VALUES; i < (sub + 1) * SUB_VALUES; i++) {
        total += weight_at(block, i);
    }
    lane squares = splat(0.0F);
    lane cubes = splat(0.0F);
    lane largest = splat(0.0F);
    UNROLL_ON_CPU
    for (int i = sub * SUB_VALUES; i < (sub + 1) * SUB_VALUES; i++) {
        lane size = magnitude(value_at(block, i));
        lane square =
            size * size * (weight_at(block, i) + total * (GUESS_SMOOTHING / as_float(SUB_VALUES)));
        squares += square;
        cubes += square * size;
        largest = maximum(largest, size);
    }
    lane guess = divide(cubes, squares) * GUESS_FACTOR;
#ifdef GUESS_LIMIT
    guess = minimum(guess, largest * GUESS_LIMIT);
#endif
    return maximum(guess, LEAST_SCALE);
}

// Where all of a block's values are equal, the scale that puts them on the first level; else zero.
// Each signed codebook has an entry of that level alone, but the guess lies far below its scale.
FUNCTION lane scale_of_constant(block_ref block) {
    mask is_constant = negated(nowhere());
    for (int i = 1; i < BLOCK_VALUES && any_lane(is_constant); i++) {
        is_constant = both(is_constant, value_at(block, i) == value_at(block, 0));
    }
    return select(is_constant, divide(magnitude(value_at(block, 0)), FIRST_LEVEL), 0.0F);
}

OPERATION void note_parabola(block_ref block, int sub, int number, parabola fit) {
    set_note(block, VERTEX_NOTE(sub, number), maximum(vertex_of(fit), LEAST_SCALE));
    set_note(block, CURVATURE_NOTE(sub, number), fit.square);
}

// For a sub-block of the tile, the sum of each group's earlier or latest fit, as suits `scale`.
OPERATION parabola mixed_fit(block_ref block, int sub, lane scale) {
    parabola sum = flat_parabola();
    UNROLL
    for (int i = 0; i < SUB_GROUPS; i++) {
        int group = sub * SUB_GROUPS + i;
        parabola earlier = make_parabola(note_at(block, EARLIER_CROSS_NOTE(group)),
                                         note_at(block, EARLIER_SQUARE_NOTE(group)));
        parabola latest = noted_fit(block, group);
        mask keeps_earlier = error_at(earlier, scale) < error_at(latest, scale);
        sum = parabola_sum(sum, select_parabola(keeps_earlier, earlier, latest));
    }
    return sum;
}

// Rounds a tile at each trial scale, and notes its sub-blocks' parabolas: the trials', then those
// between them.
FUNCTION void try_scales(block_ref block, int first_sub, lane least_guess, int trials) {
    lane guesses[TILE_SUBS];
    ROLLED
    for (int i = 0; i < TILE_SUBS; i++) {
        guesses[i] = maximum(guess_scale(block, first_sub + i), least_guess);
    }
    lane last_factor = splat(0.0F);
    for (int trial = 0; trial < trials; trial++) {
        lane factor = spaced_factor(trial / SHIFT_CHOICES, trials / SHIFT_CHOICES, TRIAL_SPREAD);
        factor = SHIFT_BIT_OF(trial) == 0 ? factor : -factor;
        UNROLL
        for (int i = 0; i < TILE_GROUPS; i++) {
            set_note(block, SCALE_NOTE(i), guesses[i / SUB_GROUPS] * factor);
        }
        round_groups(block, first_sub * SUB_GROUPS, TILE_GROUPS, NEEDED_CHOICES,
                     trial > 0 && NEEDED_CHOICES == 1);
        UNROLL_ON_CPU
        for (int i = 0; i < TILE_SUBS; i++) {
            note_parabola(block, first_sub + i, trial, fit_of_sub(block, i));
            if (MIXES_TRIALS(block) && trial > 0) {
                lane between = guesses[i] * (0.5F * (last_factor + factor));
                note_parabola(block, first_sub + i, trials + trial - 1,
                              mixed_fit(block, i, between));
            }
        }
        UNROLL_ON_CPU
        for (int i = 0; i < TILE_GROUPS; i++) {
            set_code(block, EARLIER_CROSS_NOTE(i), code_at(block, CROSS_NOTE(i)));
            set_code(block, EARLIER_SQUARE_NOTE(i), code_at(block, SQUARE_NOTE(i)));
        }
        last_factor = factor;
    }
}

// The vertex of the sub-block's lowest parabola.
OPERATION lane best_scale(block_ref block, int sub, int parabolas) {
    lane best = splat(0.0F);
    lane greatest_gain = splat(-1.0F);
    for (int number = 0; number < parabolas; number++) {
        lane vertex = note_at(block, VERTEX_NOTE(sub, number));
        lane gain = note_at(block, CURVATURE_NOTE(sub, number)) * vertex * vertex;
        best = select(gain > greatest_gain, vertex, best);
        greatest_gain = maximum(gain, greatest_gain);
    }
    return best;
}

OPERATION ilane nearest_step(lane scale, lane steps_per_scale) {
    return to_ilane(minimum(scale * steps_per_scale, as_float(STEP_COUNT - 1)));
}

// Sets the best steps for a unit. Returns the block's error as a parabola in the unit.
FUNCTION parabola choose_steps(block_ref block, lane unit, int parabolas) {
    lane steps_per_scale = divide(0.5F, unit);
    parabola sum = flat_parabola();
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        lane least = splat(power_of_two(100));
        ilane best_step = isplat(0);
        parabola best = flat_parabola();
        for (int number = 0; number < parabolas; number++) {
            lane vertex = note_at(block, VERTEX_NOTE(sub, number));
            ilane step = nearest_step(vertex, steps_per_scale);
            lane multiple = multiple_of_step(step);
            lane slope = note_at(block, CURVATURE_NOTE(sub, number)) * multiple;
            parabola tried = make_parabola(slope * vertex, slope * multiple);
            lane error = error_at(tried, unit);
            best = select_parabola(error < least, tried, best);
            best_step = iselect(error < least, step + SHIFT_BIT_OF(number), best_step);
            least = minimum(error, least);
        }
        set_scale(block, STEP_SLOT(sub), best_step);
        sum = parabola_sum(sum, best);
    }
    return sum;
}

// Tries units around the one that gives the largest scale the top step, and refits each.
FUNCTION lane choose_unit(block_ref block, lane largest, int parabolas) {
    int count = unit_counts[block_effort(block)];
    lane usual = divide(largest, TOP_MULTIPLE);
    lane best = usual;
    lane greatest_gain = splat(0.0F);
    for (int i = 0; i < count; i++) {
        parabola fit = choose_steps(block, usual * spaced_factor(i, count, UNIT_SPREAD), parabolas);
        lane vertex = vertex_of(fit);
        best = select(vertex * fit.cross > greatest_gain, vertex, best);
        greatest_gain = maximum(vertex * fit.cross, greatest_gain);
    }
    return best;
}

FUNCTION void choose_scales(block_ref block) {
    int trials = SHIFT_CHOICES * trial_counts[block_effort(block)];
    lane constant = IS_SHIFTED ? splat(0.0F) : scale_of_constant(block);
    if (SEARCHES_PAIRS(block)) {
        take_out_signs(block);
        sample_pairs(block);
    }
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub += TILE_SUBS) {
        try_scales(block, sub, constant, trials);
    }
    int parabolas = MIXES_TRIALS(block) ? 2 * trials - 1 : trials;
    lane largest = splat(0.0F);
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        largest = maximum(largest, best_scale(block, sub, parabolas));
    }
    ilane bits = imaximum(half_of_unit(block, choose_unit(block, largest, parabolas)), 1);
    choose_steps(block, unit_of_half(block, bits), parabolas);
    set_scale(block, HALF_SLOT, bits);
    keep_exact_blocks(block);
}

// Rounds every group, then fits the steps and the F16 to those entries. The F16 becomes zero if
// even the least one is farther from the values.
#define HAS_QUANTIZE_BLOCK
FUNCTION void quantize_block(block_ref block) {
    lane steps_per_scale = divide(0.5F, unit_of_half(block, scale_at(block, HALF_SLOT)));
    parabola sum = flat_parabola();
    ROLLED
    for (int first = 0; first < SUB_COUNT; first += TILE_SUBS) {
        quantize_groups(block, first * SUB_GROUPS, TILE_GROUPS);
        UNROLL_ON_CPU
        for (int i = 0; i < TILE_SUBS; i++) {
            parabola fit = fit_of_sub(block, i);
            ilane step = nearest_step(maximum(vertex_of(fit), 0.0F), steps_per_scale);
            int slot = STEP_SLOT(first + i);
            set_scale(block, slot, step + (scale_at(block, slot) & STEP_COUNT));
            lane multiple = multiple_of_step(step);
            sum = parabola_sum(
                sum, make_parabola(fit.cross * multiple, fit.square * multiple * multiple));
        }
    }
    set_scale(block, HALF_SLOT, half_of_unit(block, maximum(vertex_of(sum), 0.0F)));
}
