// Choosing a codebook block's F16 and steps.
#pragma once

#define TOP_MULTIPLE as_float(2 * STEP_COUNT - 1)
#define SIDES (SIGNS == SUB_BLOCK_SHIFT ? 2 : 1)
#define MOST_TRIALS 12
#define MOST_HALVES 16
#ifndef WINDOW
#define WINDOW 4
#endif

// The notes kept in the block's codes.
#define CURVE_NOTE(entry, trial) (2 * ((entry) * MOST_TRIALS + (trial)))
#define GUESS_NOTE(sub) (CURVE_NOTE(SUB_ENTRIES, 0) + (sub))
#define ERROR_NOTE(candidate) (GUESS_NOTE(SUB_COUNT) + (candidate))
#define STEPS_NOTE(candidate, sub) (ERROR_NOTE(MOST_HALVES) + 2 * (candidate) + (sub) / 8)
#define note_at(block, slot) from_bits(code_at(block, slot))
#define set_note(block, slot, note) set_code(block, slot, bits_of(note))

FUNCTION lane temper_weights(block_ref block) {
    lane energy = splat(0.0F);
    for (int first = 0; first < BLOCK_VALUES; first += GROUP_VALUES) {
        lane sum = splat(0.0F);
        UNROLL
        for (int i = 0; i < GROUP_VALUES; i++) {
            sum += weight_at(block, first + i);
        }
        lane group_energy = splat(0.0F);
        UNROLL
        for (int i = 0; i < GROUP_VALUES; i++) {
            lane weight = weight_at(block, first + i) + sum * KNOB(1, 0.001F);
            set_weight(block, first + i, weight);
            group_energy += weight * value_at(block, first + i) * value_at(block, first + i);
        }
        energy += group_energy;
    }
    return energy;
}

FUNCTION lane guess_scale(block_ref block, int sub) {
    lane sum = splat(0.0F);
    for (int i = sub * SUB_VALUES; i < (sub + 1) * SUB_VALUES; i++) {
        sum += weight_at(block, i);
    }
    lane first = splat(0.0F);
    lane second = splat(0.0F);
    lane third = splat(0.0F);
    for (int i = sub * SUB_VALUES; i < (sub + 1) * SUB_VALUES; i++) {
        lane size = magnitude(value_at(block, i));
        lane weighted = size * (weight_at(block, i) + sum * KNOB(2, 0.0F));
        first += weighted;
        second += weighted * size;
        third += weighted * size * size;
    }
    return (divide(second, first) * (1.0F - KNOB(3, 0.0F)) + divide(third, second) * (0.785F * KNOB(3, 0.0F))) * KNOB(4, GUESS);
}

FUNCTION void trace_curves(block_ref block, int sub, int trials) {
    for (int g = 0; g < SUB_GROUPS; g++) {
        int group = sub * SUB_GROUPS + g;
        ilane signs = signs_of_group(block, group, 0);
        for (int part = 0; part < GROUP_ENTRIES; part++) {
            lane weights[GRID_WIDTH];
            lane pulls[GRID_WIDTH];
            aim_at(block, group, part, signs, weights, pulls);
            for (int trial = 0; trial < trials; trial++) {
                lane scale = note_at(block, GUESS_NOTE(sub)) * (1.0F + KNOB(5, 0.12F) * 0.5F * as_float(2 * trial + 1 - trials));
                match found = best_entry(weights, pulls, scale, shift_where(isplat(trial & 1) != 0));
                int slot = CURVE_NOTE(g * GROUP_ENTRIES + part, trial);
                set_note(block, slot, found.cross);
                set_note(block, slot + 1, found.square);
            }
        }
    }
}

STRUCT(step_choice) {
    ilane step;
    lane error;
};

FUNCTION step_choice best_step(block_ref block, lane guess, lane unit, int trials) {
    lane middle = minimum(divide(guess, unit + unit), as_float(STEP_COUNT));
    ilane lowest = iclamped(nearest_ilane(middle - (0.5F * as_float(WINDOW))), 0, STEP_COUNT - WINDOW);
    lane scales[WINDOW];
    UNROLL
    for (int i = 0; i < WINDOW; i++) {
        scales[i] = unit * multiple_of_step(lowest + i);
    }
    step_choice best;
    best.step = isplat(0);
    best.error = power_of_two(isplat(100));
    for (int side = 0; side < SIDES; side++) {
        lane sums[WINDOW];
        UNROLL
        for (int i = 0; i < WINDOW; i++) {
            sums[i] = splat(0.0F);
        }
        for (int entry = 0; entry < SUB_ENTRIES; entry++) {
            lane least[WINDOW];
            UNROLL
            for (int i = 0; i < WINDOW; i++) {
                least[i] = power_of_two(isplat(100));
            }
            for (int trial = side; trial < trials; trial += SIDES) {
                lane cross = note_at(block, CURVE_NOTE(entry, trial));
                lane square = note_at(block, CURVE_NOTE(entry, trial) + 1);
                UNROLL
                for (int i = 0; i < WINDOW; i++) {
                    least[i] = minimum(least[i], scales[i] * square - cross);
                }
            }
            UNROLL
            for (int i = 0; i < WINDOW; i++) {
                sums[i] += least[i];
            }
        }
        UNROLL
        for (int i = 0; i < WINDOW; i++) {
            lane error = sums[i] * scales[i];
            best.step = iselect(error < best.error, lowest + (i + side * STEP_COUNT), best.step);
            best.error = minimum(best.error, error);
        }
    }
    return best;
}

OPERATION ilane candidate_half(block_ref block, lane largest, int candidate, int count) {
    float factor = KNOB(6, 1.0F) + KNOB(7, 0.04F) * 0.5F * as_float(2 * candidate + 1 - count);
    return imaximum(stored_half(block, largest * factor * divide(1.0F, TOP_MULTIPLE * SCALE_UNIT)), 1);
}

FUNCTION void choose_scales(block_ref block) {
    int trials = as_int(KNOB(8, 4.0F));
    int count = as_int(KNOB(9, 6.0F));
    lane energy = temper_weights(block);
    lane largest = splat(0.0F);
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        lane guess = guess_scale(block, sub);
        if (KNOB(10, 0.0F) > 0.0F) {
            lane cross = splat(0.0F);
            lane square = splat(0.0F);
            for (int g = 0; g < SUB_GROUPS; g++) {
                rounding found = round_group(block, sub * SUB_GROUPS + g, guess, isplat(0), 1);
                cross += found.cross;
                square += found.square;
            }
            guess += (maximum(divide(cross, square + square), 0.0F) - guess) * KNOB(10, 0.0F);
        }
        set_note(block, GUESS_NOTE(sub), guess);
        largest = maximum(largest, guess);
    }
    for (int candidate = 0; candidate < count; candidate++) {
        set_note(block, ERROR_NOTE(candidate), splat(0.0F));
        set_code(block, STEPS_NOTE(candidate, 0), 0);
        set_code(block, STEPS_NOTE(candidate, 8), 0);
    }
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        trace_curves(block, sub, trials);
        for (int candidate = 0; candidate < count; candidate++) {
            lane unit = half_in_block(block, candidate_half(block, largest, candidate, count)) * SCALE_UNIT;
            step_choice best = best_step(block, note_at(block, GUESS_NOTE(sub)), unit, trials);
            set_note(block, ERROR_NOTE(candidate), note_at(block, ERROR_NOTE(candidate)) + best.error);
            code_at(block, STEPS_NOTE(candidate, sub)) |= best.step << (4 * (sub & 7));
        }
    }
    lane least = splat(0.0F);
    ilane bits = isplat(0);
    ilane low = isplat(0);
    ilane high = isplat(0);
    for (int candidate = 0; candidate < count; candidate++) {
        mask is_better = note_at(block, ERROR_NOTE(candidate)) < least;
        least = minimum(least, note_at(block, ERROR_NOTE(candidate)));
        bits = iselect(is_better, candidate_half(block, largest, candidate, count), bits);
        low = iselect(is_better, code_at(block, STEPS_NOTE(candidate, 0)), low);
        high = iselect(is_better, code_at(block, STEPS_NOTE(candidate, 8)), high);
    }
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        set_scale(block, STEP_SLOT(sub), ((sub < 8 ? low : high) >> (4 * (sub & 7))) & 15);
    }
    lane scale = half_in_block(block, bits);
    if (KNOB(11, 0.0F) > 0.0F) {
        lane cross = splat(0.0F);
        lane square = splat(0.0F);
        for (int group = 0; group < GROUP_COUNT; group++) {
            ilane step = scale_at(block, STEP_SLOT(group / SUB_GROUPS));
            rounding found = round_group(block, group, scale * SCALE_UNIT, step, NEEDED_CHOICES);
            lane multiple = multiple_of_step(step) * SCALE_UNIT;
            cross += found.cross * multiple;
            square += found.square * multiple * multiple;
        }
        scale = maximum(divide(cross, square + square), 0.0F);
    }
    set_scale(block, SEARCH_SLOT, bits_of(scale * SCALE_UNIT));
    lane lost = clamped(divide(energy, -least) - 1.0F, 0.0F, 0.5F);
    set_scale(block, HALF_SLOT, stored_half(block, scale * (1.0F + KNOB(12, 0.0F) * lost)));
}
