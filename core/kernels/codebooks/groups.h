// Rounding groups of 8 values to signs and entries, each at its sub-block's scale.
//
// Each step is a long chain of operations. In a loop of its own over a tile of groups, a CPU
// overlaps the chains of several groups. So the steps hand on their results as notes, which the
// next tile overwrites.
#pragma once

#define NEEDED_CHOICES (SIGNS == GROUP_SHIFT ? 2 : 1)

// A group's notes.
#define GROUP_NOTE(group, place)                                                                   \
    (TILE_NOTES + ((group) & (TILE_GROUPS - 1)) * NOTES_A_GROUP + (place))
#define PULL_NOTE(group, i) GROUP_NOTE(group, i) // weight * value, negative where the sign is wrong
#define SIGNS_NOTE(group) GROUP_NOTE(group, 8)
#define SCALE_NOTE(group) GROUP_NOTE(group, 9) // negative where the sub-block is shifted down
#define CROSS_NOTE(group) GROUP_NOTE(group, 10)
#define SQUARE_NOTE(group) GROUP_NOTE(group, 11)
#define EARLIER_CROSS_NOTE(group) GROUP_NOTE(group, 12) // of the trial before
#define EARLIER_SQUARE_NOTE(group) GROUP_NOTE(group, 13)
#define WEIGHT_SUM_NOTE(group, part) GROUP_NOTE(group, 14 + 3 * (part))
#define PULL_SUM_NOTE(group, part) GROUP_NOTE(group, 15 + 3 * (part))
#define DIGITS_NOTE(group, part) GROUP_NOTE(group, 16 + 3 * (part))

#include "core/kernels/codebooks/paired.h"

OPERATION ilane true_signs(block_ref block, int group) {
    ilane signs = isplat(0);
    UNROLL
    for (int i = GROUP_VALUES - 1; i >= 0; i--) {
        signs = signs + signs - (bits_of(value_at(block, group * GROUP_VALUES + i)) >> 31);
    }
    return signs;
}

// The bit of the value that suffers least from a wrong sign, of those not in `excluded`.
OPERATION ilane cheapest_flip(block_ref block, int group, ilane excluded) {
    ilane cheapest = isplat(MAGNITUDE_BITS);
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        int index = group * GROUP_VALUES + i;
        ilane cost = bits_of(value_at(block, index) * weight_at(block, index)) & 0x7FFFFF00;
        cheapest =
            iminimum(cheapest, iselect(excluded == (1 << i), MAGNITUDE_BITS, cost | (1 << i)));
    }
    return cheapest & 0xFF;
}

// Where the count of negative signs must be even and is not, one value takes the wrong sign: the
// cheapest, or for `choice` 1 the next. A group that is shifted has its shift's bit for signs.
OPERATION ilane chosen_signs(block_ref block, int group, int choice) {
    if (IS_SHIFTED) {
        return isplat(choice);
    }
    ilane signs = true_signs(block, group);
    if (SIGNS == EVEN_SIGNS) {
        ilane flip = cheapest_flip(block, group, isplat(0));
        if (choice > 0) {
            flip = cheapest_flip(block, group, flip);
        }
        signs ^= flip & -parity(signs);
    }
    return signs;
}

// Before pairs are searched, moves each group's signs from its values to its code, once for all
// scales. Only a value that has the wrong sign is left negative.
FUNCTION void take_out_signs(block_ref block) {
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        ilane signs = chosen_signs(block, group, 0);
        set_code(block, SIGNS_SLOT(group), signs);
        UNROLL
        for (int i = 0; i < GROUP_VALUES; i++) {
            lane value = value_at(block, group * GROUP_VALUES + i);
            value = SIGNS == FREE_SIGNS
                        ? magnitude(value)
                        : from_bits(bits_of(value) ^ ((signs << (31 - i)) & SIGN_BIT));
            set_value(block, group * GROUP_VALUES + i, value);
        }
    }
}

// Notes what holds at every scale: the signs, the pulls and their sums.
FUNCTION void note_pulls(block_ref block, int group, int choice) {
    ilane signs = chosen_signs(block, group, choice);
    set_code(block, SIGNS_NOTE(group), signs);
    int first = group * GROUP_VALUES;
    UNROLL
    for (int part = 0; part < GROUP_ENTRIES; part++) {
        lane weight_sum = splat(0.0F);
        lane pull_sum = splat(0.0F);
        UNROLL
        for (int i = part * GRID_WIDTH; i < (part + 1) * GRID_WIDTH; i++) {
            lane pull = value_at(block, first + i) * weight_at(block, first + i);
            ilane sign = IS_SHIFTED ? isplat(0) : (signs << (31 - i)) & SIGN_BIT;
            set_code(block, PULL_NOTE(group, i), bits_of(pull) ^ sign);
            weight_sum += weight_at(block, first + i);
            pull_sum += magnitude(pull);
        }
        set_note(block, WEIGHT_SUM_NOTE(group, part), weight_sum);
        set_note(block, PULL_SUM_NOTE(group, part), pull_sum);
    }
}

OPERATION lane noted_scale(block_ref block, int group) {
    lane note = note_at(block, SCALE_NOTE(group));
    return SIGNS == SUB_BLOCK_SHIFT ? magnitude(note) : note;
}

OPERATION lane noted_shift(block_ref block, int group) {
    return shift_where(SIGNS == GROUP_SHIFT ? code_at(block, SIGNS_NOTE(group)) != 0
                                            : note_at(block, SCALE_NOTE(group)) < 0.0F);
}

// The digits of one of a group's entries. A level stands for scale * (level + shift).
OPERATION ilane search_entry(block_ref block, int group, int part) {
    lane scale = noted_scale(block, group);
    lane weights[GRID_WIDTH];
    lane pulls[GRID_WIDTH];
    UNROLL
    for (int i = 0; i < GRID_WIDTH; i++) {
        weights[i] = weight_at(block, group * GROUP_VALUES + part * GRID_WIDTH + i);
        pulls[i] = note_at(block, PULL_NOTE(group, part * GRID_WIDTH + i));
        if (IS_SHIFTED) {
            pulls[i] -= weights[i] * (scale * noted_shift(block, group));
        }
    }
    prices price = prices_at(scale, note_at(block, WEIGHT_SUM_NOTE(group, part)),
                             note_at(block, PULL_SUM_NOTE(group, part)));
    return best_entry(weights, pulls, price);
}

// Pairs have no noted pulls, but their values have lost their signs.
OPERATION parabola fit_of_digits(block_ref block, int group, bool is_paired) {
    parabola fit = flat_parabola();
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        lane level = level_at(code_at(block, DIGITS_NOTE(group, i / GRID_WIDTH)), i % GRID_WIDTH);
        level = IS_SHIFTED ? level + noted_shift(block, group) : level;
        lane weighted = weight_at(block, group * GROUP_VALUES + i) * level;
        lane cross = is_paired ? weighted * value_at(block, group * GROUP_VALUES + i)
                               : note_at(block, PULL_NOTE(group, i)) * level;
        parabola term = make_parabola(cross, weighted * level);
        fit = i == 0 ? term : parabola_sum(fit, term);
    }
    return fit;
}

OPERATION parabola noted_fit(block_ref block, int group) {
    return make_parabola(note_at(block, CROSS_NOTE(group)), note_at(block, SQUARE_NOTE(group)));
}

OPERATION void change_code(block_ref block, int slot, mask changes, ilane code) {
    set_code(block, slot, iselect(changes, code, code_at(block, slot)));
}

// Makes the noted signs and digits the group's codes, unless an earlier choice was as good.
OPERATION void keep_better(block_ref block, int group, bool is_first_choice, bool is_paired) {
    parabola fit = fit_of_digits(block, group, is_paired);
    lane scale = noted_scale(block, group);
    mask is_better = negated(nowhere());
    if (!is_first_choice) {
        is_better = error_at(fit, scale) < error_at(noted_fit(block, group), scale);
    }
    change_code(block, CROSS_NOTE(group), is_better, bits_of(fit.cross));
    change_code(block, SQUARE_NOTE(group), is_better, bits_of(fit.square));
    if (!is_paired) {
        change_code(block, SIGNS_SLOT(group), is_better, code_at(block, SIGNS_NOTE(group)));
    }
    UNROLL
    for (int part = 0; part < GROUP_ENTRIES; part++) {
        change_code(block, INDEX_SLOT(group * GROUP_ENTRIES + part), is_better,
                    code_at(block, DIGITS_NOTE(group, part)));
    }
}

// Notes the digits of `count` groups' entries: of all, or of those that search_pairs left open.
OPERATION void search_entries(block_ref block, int first, int count, bool is_paired) {
    ROLLED
    for (int i = 0; i < count; i++) {
        ROLLED
        for (int part = 0; part < GROUP_ENTRIES; part++) {
            int note = DIGITS_NOTE(first + i, part);
            mask is_open = is_paired ? code_at(block, note) == NO_ENTRY : negated(nowhere());
            if (any_lane(is_open)) {
                change_code(block, note, is_open, search_entry(block, first + i, part));
            }
        }
    }
}

// Rounds `count` groups of one tile at their noted scales, each in the best of `choices` ways to
// sign or shift it. Leaves signs and digits as their codes, and notes their fits. Only a whole tile
// is searched in pairs, which choose_scales must have sampled.
// `has_pulls`: the last call was for the same groups and values, and both have one choice.
LARGE_FUNCTION void round_groups(block_ref block, int first, int count, int choices,
                                 bool has_pulls) {
    bool is_paired = SEARCHES_PAIRS(block) && count == TILE_GROUPS;
    int open_count = count;
    if (is_paired) {
        open_count = any_lane(search_pairs(block, first)) ? count : 0;
    }
    for (int choice = 0; choice < choices; choice++) {
        for (int i = 0; i < open_count && (is_paired || !has_pulls); i++) {
            note_pulls(block, first + i, choice);
        }
        search_entries(block, first, open_count, is_paired);
        for (int i = 0; i < count && is_paired; i++) {
            keep_better(block, first + i, true, true);
        }
        for (int i = 0; i < count && !is_paired && choice == 0; i++) {
            keep_better(block, first + i, true, false);
        }
        for (int i = 0; i < count && choice > 0; i++) {
            keep_better(block, first + i, false, false);
        }
    }
}

// The sum of the fits of a sub-block of the tile that was last rounded.
OPERATION parabola fit_of_sub(block_ref block, int sub) {
    parabola fit = noted_fit(block, sub * SUB_GROUPS);
    UNROLL
    for (int i = 1; i < SUB_GROUPS; i++) {
        fit = parabola_sum(fit, noted_fit(block, sub * SUB_GROUPS + i));
    }
    return fit;
}

// Sets the codes of `count` groups of one tile, at their stored scales.
FUNCTION void quantize_groups(block_ref block, int first, int count) {
    lane unit = unit_of_half(block, scale_at(block, HALF_SLOT));
    ROLLED
    for (int group = first; group < first + count; group++) {
        ilane step = scale_at(block, STEP_SLOT(group / SUB_GROUPS));
        lane scale = unit * multiple_of_step(step);
        set_note(block, SCALE_NOTE(group), select(step >= STEP_COUNT, -scale, scale));
    }
    bool tries_next_flip = SIGNS == EVEN_SIGNS && block_effort(block) == BEST_EFFORT;
    round_groups(block, first, count, tries_next_flip ? 2 : NEEDED_CHOICES, false);
    ROLLED
    for (int entry = first * GROUP_ENTRIES; entry < (first + count) * GROUP_ENTRIES; entry++) {
        set_code(block, INDEX_SLOT(entry), index_of_entry(code_at(block, INDEX_SLOT(entry))));
    }
}

FUNCTION void quantize_group(block_ref block, int group) {
    quantize_groups(block, group, 1);
}
