// Searching for two entries at once, with 16-bit costs. A CPU runs the network on such a pair in
// about the time that it needs for one entry's 32-bit costs.
//
// Six or seven bits of cost suffice, because only close calls matter. A level's cost is counted
// from that of the value's nearest level, so good entries cost little, and the sums of the others
// may saturate. The bits below the cost hold the key of the last three quarters. The first quarter
// is known by which of the network's results is the least. Where even the best entry saturates, or
// a value is out of reach, the result is NO_ENTRY, and groups.h searches again in 32 bits. That
// befalls about one entry in a thousand.
//
// A pair is two neighbouring entries of a sub-block. Its values and weights are sampled once.
//
// A type's MISS_COST is what a value of usual weight costs when it misses by a whole level. More
// tells close entries apart better, and saturates more often.
#pragma once

#if IS_SHIFTED
#define MISS_COST 0
#endif

#define SEARCHES_PAIRS(block) (!IS_SHIFTED && block_effort(block) != BEST_EFFORT)
#define NO_ENTRY (-1)

#define PAIR_VALUES (2 * GRID_WIDTH)
#define PAIR_GROUPS (PAIR_VALUES / GROUP_VALUES)
#define TILE_PAIRS (TILE_GROUPS / PAIR_GROUPS)
#define PAIR_COUNT (BLOCK_VALUES / PAIR_VALUES)

#define SAMPLE_NOTE(number, place) (PAIR_NOTES + (number) * (PAIR_VALUES + 1) + (place))
#define WEIGHT_NOTE(number, place) SAMPLE_NOTE(number, GRID_WIDTH + (place))
#define LARGEST_NOTE(number) SAMPLE_NOTE(number, PAIR_VALUES)
#define pair_at(block, note) pair_of_bits(code_at(block, note))

#define KEY_BITS (GRID_WIDTH == 4 ? 9 : 10)
#define SATURATED_COST (0xFFFF >> KEY_BITS)
#define LARGEST_FRACTION 32767 // of 2^15

#define LARGEST_SAMPLE 24000
#define REACH (GRID_WIDTH == 4 ? 2 : 3) // how far a value may lie, in last levels
// Samples count in these parts of a level. Integers divide alike on every device.
#define LEVEL_PARTS (LARGEST_SAMPLE / (REACH * as_int(LAST_LEVEL)))
#define level_rise(digit) as_int(grid_levels[digit] - FIRST_LEVEL)
#define WHOLE_RISE level_rise(GRID_LEVELS - 1)

// Gives a usual weight the type's MISS_COST. The entry's largest weight is left out of the usual
// one: it may be capped without harm, but it must not leave the others too few bits.
OPERATION lane weight_factor(block_ref block, int first) {
    lane others = splat(0.0F);
    lane largest = weight_at(block, first);
    UNROLL
    for (int i = 1; i < GRID_WIDTH; i++) {
        others += minimum(largest, weight_at(block, first + i));
        largest = maximum(largest, weight_at(block, first + i));
    }
    int usual = MISS_COST * 65536 * WHOLE_RISE / (level_rise(1) * level_rise(1) * LEVEL_PARTS);
    return divide(as_float(usual * (GRID_WIDTH - 1)), others);
}

// The floor keeps a value of no weight from landing on just any level.
OPERATION ilane sampled_weight(block_ref block, int index, lane factor) {
    return nearest_ilane(clamped(weight_at(block, index) * factor, 64.0F, 32767.0F));
}

#define HAS_PREPARE_WEIGHTS
FUNCTION void prepare_weights(block_ref block) {
    ROLLED
    for (int number = 0; number < PAIR_COUNT && SEARCHES_PAIRS(block); number++) {
        int first = number * PAIR_VALUES;
        int second = first + GRID_WIDTH;
        lane first_factor = weight_factor(block, first);
        lane second_factor = weight_factor(block, second);
        UNROLL
        for (int place = 0; place < GRID_WIDTH; place++) {
            pair weights = make_pair(sampled_weight(block, first + place, first_factor),
                                     sampled_weight(block, second + place, second_factor));
            set_code(block, WEIGHT_NOTE(number, place), bits_of_pair(weights));
        }
    }
}

// Notes each pair's largest magnitude, and its values as parts of that. Follows take_out_signs.
FUNCTION void sample_pairs(block_ref block) {
    ROLLED
    for (int number = 0; number < PAIR_COUNT; number++) {
        int first = number * PAIR_VALUES;
        ilane largest = bits_of(LEAST_SCALE);
        UNROLL
        for (int i = 0; i < PAIR_VALUES; i++) {
            largest = imaximum(largest, bits_of(value_at(block, first + i)) & MAGNITUDE_BITS);
        }
        set_code(block, LARGEST_NOTE(number), largest);
        lane factor = divide(as_float(LARGEST_SAMPLE), from_bits(largest));
        UNROLL
        for (int place = 0; place < GRID_WIDTH; place++) {
            pair samples =
                make_pair(nearest_ilane(value_at(block, first + place) * factor),
                          nearest_ilane(value_at(block, first + GRID_WIDTH + place) * factor));
            set_code(block, SAMPLE_NOTE(number, place), bits_of_pair(samples));
        }
    }
}

// What a level adds to a value's squared error, beside the first level: in proportion to its rise,
// and to how far the value lies below the middle of the two.
OPERATION pair added_error(pair value, int digit) {
    int middle = as_int(grid_levels[digit] + FIRST_LEVEL) * LEVEL_PARTS / 2;
    pair below = pair_difference(twice(middle), value);
    if (digit == GRID_LEVELS - 1) {
        return below;
    }
    return pair_scaled(below, twice(32768 * level_rise(digit) / WHOLE_RISE));
}

// Each level's cost beside the least, above its part of the key. The value is in parts of a level.
OPERATION void tabulate_place(pair value, pair weight, int place, OUT(pair, costs, GRID_LEVELS)) {
    pair least = twice(0);
    costs[0] = least;
    UNROLL
    for (int digit = 1; digit < GRID_LEVELS; digit++) {
        costs[digit] = pair_scaled(added_error(value, digit), weight);
        least = pair_minimum(least, costs[digit]);
    }
    int key_step = place < QUARTER_VALUES ? 0 : 1;
    UNROLL
    for (int lower = QUARTER_VALUES; lower < GRID_WIDTH; lower++) {
        key_step *= lower < place ? GRID_LEVELS : 1;
    }
    UNROLL
    for (int digit = 0; digit < GRID_LEVELS; digit++) {
        pair cost =
            pair_unsigned_minimum(pair_difference(costs[digit], least), twice(SATURATED_COST));
        costs[digit] = pair_sum(pair_shifted_left(cost, KEY_BITS), twice(digit * key_step));
    }
}

OPERATION void tabulate_paired_quarter(IN(pair, values, GRID_WIDTH), IN(pair, weights, GRID_WIDTH),
                                       int quarter, OUT(ilane, costs, GRID_QUARTER_STATES)) {
    int place = quarter * QUARTER_VALUES;
    pair low[GRID_LEVELS];
    tabulate_place(values[place], weights[place], place, low);
#if QUARTER_VALUES == 2
    pair high[GRID_LEVELS];
    tabulate_place(values[place + 1], weights[place + 1], place + 1, high);
    UNROLL
    for (int state = 0; state < GRID_QUARTER_STATES; state++) {
        costs[state] =
            costs_of_pair(pair_capped_sum(low[state % GRID_LEVELS], high[state / GRID_LEVELS]));
    }
#else
    UNROLL
    for (int state = 0; state < GRID_QUARTER_STATES; state++) {
        costs[state] = costs_of_pair(low[state]);
    }
#endif
}

// `fraction` turns the pair's samples into parts of a level.
OPERATION void least_paired_costs(block_ref block, int number, int run, ilane fraction,
                                  OUT(ilane, least, GRID_QUARTER_STATES)) {
    pair values[GRID_WIDTH];
    pair weights[GRID_WIDTH];
    UNROLL
    for (int place = 0; place < GRID_WIDTH; place++) {
        pair samples = pair_for_run(pair_at(block, SAMPLE_NOTE(number, place)), run);
        values[place] = pair_scaled(samples, make_pair(fraction, fraction));
        weights[place] = pair_for_run(pair_at(block, WEIGHT_NOTE(number, place)), run);
    }
    ilane a[GRID_QUARTER_STATES];
    ilane b[GRID_QUARTER_STATES];
    ilane c[GRID_QUARTER_STATES];
    ilane d[GRID_QUARTER_STATES];
    tabulate_paired_quarter(values, weights, 0, a);
    tabulate_paired_quarter(values, weights, 1, b);
    tabulate_paired_quarter(values, weights, 2, c);
    tabulate_paired_quarter(values, weights, 3, d);
    least_costs(a, b, c, d, true, least);
}

// Each place's digit is worth 3^place in a key, and 4^place among digits. Adding the key's
// quotients by 3, 9, 27... at 1, 4, 16... makes up the difference.
OPERATION pair digits_of_key(pair key) {
    pair digits = key;
#if GRID_LEVELS == 3
    pair quotient = key;
    UNROLL
    for (int place = 1; place < GRID_WIDTH; place++) {
        quotient = pair_scaled(pair_difference(quotient, twice(1)), twice(32769 / 3));
        digits = pair_capped_sum(digits, pair_shifted_left(quotient, 2 * (place - 1)));
    }
#endif
    return digits;
}

STRUCT(paired_entries) {
    pair cost;
    pair key;
};

OPERATION paired_entries best_paired_entries(block_ref block, int number, int run, ilane fraction) {
    ilane found[GRID_QUARTER_STATES];
    least_paired_costs(block, number, run, fraction, found);
    pair least[GRID_QUARTER_STATES]; // up to each state
    least[0] = pair_of_costs(found[0]);
    UNROLL
    for (int state = 1; state < GRID_QUARTER_STATES; state++) {
        least[state] = pair_unsigned_minimum(pair_of_costs(found[state]), least[state - 1]);
    }
    paired_entries best;
    best.cost = least[GRID_QUARTER_STATES - 1];
    best.key =
        pair_product(pair_masked(best.cost, (1 << KEY_BITS) - 1), twice(GRID_QUARTER_STATES));
    UNROLL
    for (int state = 0; state < GRID_QUARTER_STATES - 1; state++) {
        pair excess = pair_difference(least[state], best.cost); // zero from the best state on
        best.key = pair_sum(best.key, pair_unsigned_minimum(excess, twice(1)));
    }
    return best;
}

// Notes the digits of one of the tile's entries. Returns where it has none.
OPERATION mask note_digits(block_ref block, int entry, ilane fraction, ilane cost, ilane digits) {
    mask fails = either(fraction == LARGEST_FRACTION, cost >= (SATURATED_COST << KEY_BITS));
    set_code(block, DIGITS_NOTE(entry / GROUP_ENTRIES, entry % GROUP_ENTRIES),
             iselect(fails, NO_ENTRY, digits));
    return fails;
}

// Notes the digits of a tile's entries, at their noted scales. Returns where any is NO_ENTRY.
OPERATION mask search_pairs(block_ref block, int first_group) {
    int first = first_group / PAIR_GROUPS;
    ilane fractions[TILE_PAIRS];
    UNROLL_ON_CPU
    for (int i = 0; i < TILE_PAIRS; i++) {
        lane fraction =
            divide(note_at(block, LARGEST_NOTE(first + i)) * as_float(32768 * LEVEL_PARTS),
                   note_at(block, SCALE_NOTE(i * PAIR_GROUPS)) * as_float(LARGEST_SAMPLE));
        fractions[i] = nearest_ilane(minimum(fraction, as_float(LARGEST_FRACTION)));
    }
    paired_entries best[TILE_PAIRS];
    ROLLED
    for (int i = 0; i < TILE_PAIRS; i++) {
        ROLLED
        for (int run = 0; run < RUNS_A_PAIR; run++) {
            paired_entries found = best_paired_entries(block, first + i, run, fractions[i]);
            best[i].cost = after_run(best[i].cost, run, found.cost);
            best[i].key = after_run(best[i].key, run, found.key);
        }
    }
    mask fails = nowhere();
    UNROLL_ON_CPU
    for (int i = 0; i < TILE_PAIRS; i++) {
        pair digits = digits_of_key(best[i].key);
        mask first_fails =
            note_digits(block, 2 * i, fractions[i], first_of(best[i].cost), first_of(digits));
        mask second_fails =
            note_digits(block, 2 * i + 1, fractions[i], second_of(best[i].cost), second_of(digits));
        fails = either(fails, either(first_fails, second_fails));
    }
    return fails;
}
