// Finding and reading the entries of the codebook whose grids/*.h was included before this file.
//
// An entry is GRID_WIDTH digits, each the number of a level in grid_levels. The long table starts
// with a word for each entry, GRID_DIGIT_BITS a digit. Read in base GRID_LEVELS the digits are the
// entry's key, and its index is the rank of that key. Each later word covers 16 keys: its low half
// has a bit for each that is in the codebook, and its high half counts the entries before them.
#pragma once

#include "core/kernels/codebooks/parabola.h"

#define DIGITS_BITS (GRID_WIDTH * GRID_DIGIT_BITS)
#define QUARTER_VALUES (GRID_WIDTH / 4)
#define FIRST_LEVEL grid_levels[0]
#define LAST_LEVEL grid_levels[GRID_LEVELS - 1]

OPERATION ilane digit_at(ilane digits, int place) {
    return (digits >> (GRID_DIGIT_BITS * place)) & ((1 << GRID_DIGIT_BITS) - 1);
}

OPERATION lane level_at(ilane digits, int place) {
    return look_up(grid_levels, digit_at(digits, place));
}

OPERATION ilane count_of_16_bits(ilane bits) {
    ilane twos = bits - ((bits >> 1) & 0x5555);
    ilane fours = (twos & 0x3333) + ((twos >> 2) & 0x3333);
    ilane eights = (fours + (fours >> 4)) & 0x0F0F;
    return (eights + (eights >> 8)) & 0x1F;
}

OPERATION ilane key_of(ilane digits) {
    ilane key = isplat(0);
    UNROLL
    for (int place = GRID_WIDTH - 1; place >= 0; place--) {
        key = key * GRID_LEVELS + digit_at(digits, place);
    }
    return key;
}

// SSE2 cannot shift each lane by a count of its own.
OPERATION ilane bit_of_key(ilane key) {
    return to_ilane(power_of_two(key & 15));
}

FUNCTION mask is_entry(ilane digits) {
    ilane key = key_of(digits);
    return (long_look_up(GRID_ENTRIES + (key >> 4)) & bit_of_key(key)) != 0;
}

FUNCTION ilane index_of_entry(ilane digits) {
    ilane key = key_of(digits);
    ilane word = long_look_up(GRID_ENTRIES + (key >> 4));
    return (word >> 16) + count_of_16_bits(word & (bit_of_key(key) - 1));
}

// What a level at one place adds to the error, beside the first level there: an integer, above the
// level's digit. So the least sum of costs spells out, in its low bits, the entry that has it.
OPERATION ilane level_cost(lane stiffness, lane pull, int place, int digit) {
    if (digit == 0) {
        return isplat(0);
    }
    float level = grid_levels[digit];
    lane cost = stiffness * (level * level - FIRST_LEVEL * FIRST_LEVEL) -
                pull * (2.0F * (level - FIRST_LEVEL));
    return (nearest_ilane(cost) << DIGITS_BITS) + (digit << (GRID_DIGIT_BITS * place));
}

OPERATION void tabulate_quarter(IN(lane, stiffness, GRID_WIDTH), IN(lane, pulls, GRID_WIDTH),
                                int quarter, OUT(ilane, costs, GRID_QUARTER_STATES)) {
    int place = quarter * QUARTER_VALUES;
    UNROLL
    for (int digit = 0; digit < GRID_LEVELS; digit++) {
        costs[digit] = level_cost(stiffness[place], pulls[place], place, digit);
    }
#if QUARTER_VALUES == 2
    UNROLL
    for (int high = 1; high < GRID_LEVELS; high++) {
        ilane cost = level_cost(stiffness[place + 1], pulls[place + 1], place + 1, high);
        UNROLL
        for (int low = 0; low < GRID_LEVELS; low++) {
            costs[high * GRID_LEVELS + low] = costs[low] + cost;
        }
    }
#endif
}

// A factor that brings every sum of costs within the bits that the digits leave.
OPERATION lane cost_factor(IN(lane, weights, GRID_WIDTH), IN(lane, pulls, GRID_WIDTH), lane scale) {
    lane weight_sum = weights[0];
    lane pull_sum = magnitude(pulls[0]);
    UNROLL
    for (int i = 1; i < GRID_WIDTH; i++) {
        weight_sum += weights[i];
        pull_sum += magnitude(pulls[i]);
    }
    float top = LAST_LEVEL + (IS_SHIFTED ? SHIFT : 0.0F);
    lane bound = scale * weight_sum * (top * top) + pull_sum * (2.0F * (LAST_LEVEL - FIRST_LEVEL));
    // Mirroring a float's bits gives 1 to 1.125 times its inverse.
    lane inverse = from_bits(0x7F000000 - bits_of(bound));
    return inverse * (0.875F * as_float(1 << (COST_BITS - DIGITS_BITS)));
}

// The digits of the best of all entries, for weights w and pulls w x. A level stands for
// scale * (level + shift). The costs tell errors apart to about 2^-14 of the largest.
OPERATION ilane best_entry(IN(lane, weights, GRID_WIDTH), IN(lane, pulls, GRID_WIDTH), lane scale,
                           lane shift) {
    lane factor = cost_factor(weights, pulls, scale);
    lane stiffness[GRID_WIDTH];
    lane net_pulls[GRID_WIDTH];
    UNROLL
    for (int i = 0; i < GRID_WIDTH; i++) {
        stiffness[i] = weights[i] * (scale * factor);
        net_pulls[i] = pulls[i] * factor;
        if (IS_SHIFTED) {
            net_pulls[i] -= stiffness[i] * shift;
        }
    }
    ilane a[GRID_QUARTER_STATES];
    ilane b[GRID_QUARTER_STATES];
    ilane c[GRID_QUARTER_STATES];
    ilane d[GRID_QUARTER_STATES];
    tabulate_quarter(stiffness, net_pulls, 0, a);
    tabulate_quarter(stiffness, net_pulls, 1, b);
    tabulate_quarter(stiffness, net_pulls, 2, c);
    tabulate_quarter(stiffness, net_pulls, 3, d);
    UNROLL
    for (int i = 0; i < GRID_QUARTER_STATES; i++) {
        d[i] += COST_BIAS; // every sum that is compared has one term from the last quarter
    }
    return least_cost(a, b, c, d) & ((1 << DIGITS_BITS) - 1);
}

OPERATION parabola fit_of_entry(IN(lane, weights, GRID_WIDTH), IN(lane, pulls, GRID_WIDTH),
                                ilane digits, lane shift) {
    parabola fit = flat_parabola();
    UNROLL
    for (int i = 0; i < GRID_WIDTH; i++) {
        lane level = IS_SHIFTED ? level_at(digits, i) + shift : level_at(digits, i);
        fit = parabola_sum(fit, make_parabola(pulls[i] * level, weights[i] * level * level));
    }
    return fit;
}
