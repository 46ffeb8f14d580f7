// Finding and reading the entries of the codebook whose grids/*.h was included before this file.
//
// The best entry must be found for each group and trial scale, among up to 2,048. At a given scale
// an entry's error is the sum of its four quarters' costs, and a quarter has only 8 or 9 states. So
// scripts/derive_grids.py makes the minimum over the whole codebook a fixed network of a few
// hundred sums and minima, which every lane runs alike. Costs are integers that carry the entry's
// digits in their low bits, so the least cost names its entry, and no sum of them overflows.
// paired.h has a quicker and slightly coarser way to run the same network.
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
#if GRID_LEVELS == 3
    // From base 4 to base 3: two digits at a time, then four, then all.
    ilane twos = digits - ((digits >> 2) & 0x3333);
    ilane fours = twos - ((twos >> 4) & 0x0F0F) * (16 - 9);
    return fours - (fours >> 8) * (256 - 81);
#else
    return digits;
#endif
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

// What turns a value's weight w and its pull w x into costs, at one scale.
STRUCT(prices) {
    lane weight;
    lane pull;
};

// Prices that bring every sum of an entry's costs within the bits that the digits leave. The sums
// are of the entry's weights, and of its pulls' magnitudes.
OPERATION prices prices_at(lane scale, lane weight_sum, lane pull_sum) {
    float top = LAST_LEVEL + (IS_SHIFTED ? SHIFT : 0.0F);
    lane bound = scale * weight_sum * (top * top) + pull_sum * (2.0F * (LAST_LEVEL - FIRST_LEVEL));
    // Mirroring a float's bits gives 1 to 1.125 times its inverse.
    lane inverse = from_bits(0x7F000000 - bits_of(bound));
    prices found;
    found.pull = inverse * (0.875F * as_float(1 << (COST_BITS - DIGITS_BITS)));
    found.weight = scale * found.pull;
    return found;
}

// What a level at one place adds to the error, beside the first level there: an integer, above the
// level's digit. So the least sum of costs spells out, in its low bits, the entry that has it.
OPERATION ilane level_cost(lane weight, lane pull, prices price, int place, int digit) {
    float level = grid_levels[digit];
    lane cost = weight * (price.weight * (level * level - FIRST_LEVEL * FIRST_LEVEL)) -
                pull * (price.pull * (2.0F * (level - FIRST_LEVEL)));
    return (nearest_ilane(cost) << DIGITS_BITS) + (digit << (GRID_DIGIT_BITS * place));
}

OPERATION void tabulate_quarter(IN(lane, weights, GRID_WIDTH), IN(lane, pulls, GRID_WIDTH),
                                prices price, int quarter, OUT(ilane, costs, GRID_QUARTER_STATES)) {
    int place = quarter * QUARTER_VALUES;
    costs[0] = isplat(0);
#if QUARTER_VALUES == 2
    UNROLL
    for (int digit = 1; digit < GRID_LEVELS; digit++) {
        costs[digit] = level_cost(weights[place], pulls[place], price, place, digit);
    }
    UNROLL
    for (int high = 1; high < GRID_LEVELS; high++) {
        ilane cost = level_cost(weights[place + 1], pulls[place + 1], price, place + 1, high);
        UNROLL
        for (int low = 0; low < GRID_LEVELS; low++) {
            costs[high * GRID_LEVELS + low] = costs[low] + cost;
        }
    }
#else
    // Over evenly spaced levels, each rise of the cost exceeds the last by the same amount.
    float spacing = grid_levels[1] - FIRST_LEVEL;
    ilane rise = level_cost(weights[place], pulls[place], price, place, 1);
    ilane growth = nearest_ilane(weights[place] * (price.weight * (2.0F * spacing * spacing)));
    UNROLL
    for (int digit = 1; digit < GRID_LEVELS; digit++) {
        bool is_even = grid_levels[digit] == FIRST_LEVEL + spacing * as_float(digit);
        costs[digit] = is_even ? costs[digit - 1] + rise
                               : level_cost(weights[place], pulls[place], price, place, digit);
        rise += growth << DIGITS_BITS;
    }
#endif
}

// The digits of the best of all entries. The costs tell errors apart to about 2^-14 of the largest.
OPERATION ilane best_entry(IN(lane, weights, GRID_WIDTH), IN(lane, pulls, GRID_WIDTH),
                           prices price) {
    ilane a[GRID_QUARTER_STATES];
    ilane b[GRID_QUARTER_STATES];
    ilane c[GRID_QUARTER_STATES];
    ilane d[GRID_QUARTER_STATES];
    tabulate_quarter(weights, pulls, price, 0, a);
    tabulate_quarter(weights, pulls, price, 1, b);
    tabulate_quarter(weights, pulls, price, 2, c);
    tabulate_quarter(weights, pulls, price, 3, d);
    UNROLL
    for (int i = 0; i < GRID_QUARTER_STATES; i++) {
        d[i] += COST_BIAS; // every sum that is compared has one term from the last quarter
    }
    ilane least[GRID_QUARTER_STATES];
    least_costs(a, b, c, d, false, least);
    UNROLL
    for (int i = 1; i < GRID_QUARTER_STATES; i++) {
        least[0] = min_wide_cost(least[0], least[i]);
    }
    return least[0] & ((1 << DIGITS_BITS) - 1);
}
