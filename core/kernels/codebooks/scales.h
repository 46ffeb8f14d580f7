// Choosing a codebook block's F16 and steps.
//
// Each sub-block is rounded at a few trial scales. With the entries of one trial held fixed, its
// error is a parabola in the scale, and the lowest of those parabolas bounds the error at any
// scale. So F16s and steps are compared on the parabolas alone, with no further search.
//
// A type's settings, which were tuned on GPT-2 and SmolLM2:
//
//   GUESS_FACTOR, GUESS_SMOOTHING   see guess_scale
//   TRIAL_SPREAD                    how far from the guess the trials may lie, as a share of it
//   TRIAL_COUNTS                    for each effort; at most 128 trials in a block
#pragma once

// By effort.
TABLE(int, trial_counts, 3) = {TRIAL_COUNTS};
TABLE(int, unit_counts, 3) = {1, 3, 15};
#define UNIT_SPREAD 0.2F

#define VERTEX_NOTE(sub, trial) (2 * ((trial)*SUB_COUNT + (sub)))
#define SQUARE_NOTE(sub, trial) (VERTEX_NOTE(sub, trial) + 1)
// Where a sub-block chooses its shift, each scale is tried with both.
#define SHIFT_CHOICES (SIGNS == SUB_BLOCK_SHIFT ? 2 : 1)
#define SHIFT_BIT_OF(trial) ((trial) % SHIFT_CHOICES * STEP_COUNT)

// The factor for one of `count` tries, spaced evenly within `spread` of 1.
OPERATION lane spaced_factor(int number, int count, float spread) {
    return 1.0F + divide(spread * as_float(2 * number + 1 - count), as_float(count + 1));
}

// In proportion to sum(w |x|^3) / sum(w x^2), which leans toward the large values as the best scale
// does. The weights are smoothed, since a value that outweighs the rest may sit on any level.
FUNCTION lane guess_scale(block_ref block, int sub) {
    lane total = splat(0.0F);
    ROLLED
    for (int i = sub * SUB_VALUES; i < (sub + 1) * SUB_VALUES; i++) {
        total += weight_at(block, i);
    }
    lane squares = splat(0.0F);
    lane cubes = splat(0.0F);
    ROLLED
    for (int i = sub * SUB_VALUES; i < (sub + 1) * SUB_VALUES; i++) {
        lane size = magnitude(value_at(block, i));
        lane square =
            size * size * (weight_at(block, i) + total * (GUESS_SMOOTHING / as_float(SUB_VALUES)));
        squares += square;
        cubes += square * size;
    }
    return maximum(divide(cubes, squares) * GUESS_FACTOR, LEAST_SCALE);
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

// Notes a parabola for each trial. Returns the sub-block's best scale.
FUNCTION lane try_scales(block_ref block, int sub, lane guess, int trials) {
    lane best = guess;
    lane greatest_gain = splat(0.0F);
    for (int trial = 0; trial < trials; trial++) {
        lane scale =
            guess * spaced_factor(trial / SHIFT_CHOICES, trials / SHIFT_CHOICES, TRIAL_SPREAD);
        mask shifts_down = isplat(SHIFT_BIT_OF(trial)) != 0;
        parabola fit = flat_parabola();
        ROLLED
        for (int group = sub * SUB_GROUPS; group < (sub + 1) * SUB_GROUPS; group++) {
            rounding found = round_group(block, group, scale, shifts_down, NEEDED_CHOICES);
            fit = parabola_sum(fit, found.fit);
        }
        lane vertex = maximum(vertex_of(fit), LEAST_SCALE);
        set_note(block, VERTEX_NOTE(sub, trial), vertex);
        set_note(block, SQUARE_NOTE(sub, trial), fit.square);
        lane gain = fit.square * vertex * vertex;
        best = select(gain > greatest_gain, vertex, best);
        greatest_gain = maximum(gain, greatest_gain);
    }
    return best;
}

// Sets the best steps for a unit. Returns the block's error as a parabola in the unit.
FUNCTION parabola choose_steps(block_ref block, lane unit, int trials) {
    lane steps_per_scale = divide(0.5F, unit);
    parabola sum = flat_parabola();
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        lane least = splat(power_of_two(100));
        ilane best_step = isplat(0);
        parabola best = flat_parabola();
        for (int trial = 0; trial < trials; trial++) {
            lane vertex = note_at(block, VERTEX_NOTE(sub, trial));
            ilane step = to_ilane(minimum(vertex * steps_per_scale, as_float(STEP_COUNT - 1)));
            lane multiple = multiple_of_step(step);
            lane slope = note_at(block, SQUARE_NOTE(sub, trial)) * multiple;
            parabola tried = make_parabola(slope * vertex, slope * multiple);
            lane error = error_at(tried, unit);
            best = select_parabola(error < least, tried, best);
            best_step = iselect(error < least, step + SHIFT_BIT_OF(trial), best_step);
            least = minimum(error, least);
        }
        set_scale(block, STEP_SLOT(sub), best_step);
        sum = parabola_sum(sum, best);
    }
    return sum;
}

// Tries units around the one that gives the largest scale the top step, and refits each.
FUNCTION lane choose_unit(block_ref block, lane largest, int trials) {
    int count = unit_counts[block_effort(block)];
    lane usual = divide(largest, TOP_MULTIPLE);
    lane best = usual;
    lane greatest_gain = splat(0.0F);
    for (int number = 0; number < count; number++) {
        parabola fit =
            choose_steps(block, usual * spaced_factor(number, count, UNIT_SPREAD), trials);
        lane vertex = vertex_of(fit);
        best = select(vertex * fit.cross > greatest_gain, vertex, best);
        greatest_gain = maximum(vertex * fit.cross, greatest_gain);
    }
    return best;
}

FUNCTION void choose_scales(block_ref block) {
    int trials = SHIFT_CHOICES * trial_counts[block_effort(block)];
    lane constant = IS_SHIFTED ? splat(0.0F) : scale_of_constant(block);
    lane largest = splat(0.0F);
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        lane guess = maximum(guess_scale(block, sub), constant);
        largest = maximum(largest, try_scales(block, sub, guess, trials));
    }
    ilane bits = imaximum(half_of_unit(block, choose_unit(block, largest, trials)), 1);
    lane unit = unit_of_half(block, bits);
    // Even the least F16 may be too large: then zeros are nearer.
    mask is_useful = error_at(choose_steps(block, unit, trials), unit) < 0.0F;
    set_scale(block, HALF_SLOT, iselect(is_useful, bits, 0));
    keep_exact_blocks(block);
}
