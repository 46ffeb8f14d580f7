// Recognising a block that its type can hold exactly, such as one decoded from that type. A search
// would come close to such a block's scales, but seldom hit them all.
//
// Not recognised: a sub-block whose magnitudes are all equal, above the first level; in IQ3, one
// that uses none of the three lowest levels, or in IQ3_S only multiples of 3 or of 5; and in IQ1 a
// negative F16.
#pragma once

#define EXACT_NOTE(sub) (SEARCH_NOTES + (sub)) // negative where the sub-block is shifted down

// The levels on which a sub-block's smallest magnitude is sought.
#define LOW_LEVELS 3
OPERATION float low_level(int number) {
    float shifted = number == 0 ? SHIFT : (number == 1 ? 1.0F - SHIFT : 1.0F + SHIFT);
    return IS_SHIFTED ? shifted : grid_levels[number];
}

// Whether the first value's level, if it is one at this scale, is shifted down.
OPERATION mask is_shifted_down(block_ref block, int first, lane inverse) {
    lane level = clamped(value_at(block, first) * inverse, -2.0F, 2.0F);
    return level < round_even(level);
}

FUNCTION mask is_exact_entry(block_ref block, int first, lane scale, lane inverse, lane shift) {
    lane digits_per_level = divide(1.0F, grid_levels[1] - FIRST_LEVEL);
    ilane digits = isplat(0);
    lane miss = splat(0.0F);
    ROLLED
    for (int place = 0; place < GRID_WIDTH; place++) {
        lane value = value_at(block, first + place);
        value = IS_SHIFTED ? value : magnitude(value);
        lane level = clamped(value * inverse, FIRST_LEVEL, LAST_LEVEL);
        ilane digit = nearest_ilane((level - FIRST_LEVEL) * digits_per_level);
        miss = maximum(miss, magnitude(value - scale * (look_up(grid_levels, digit) + shift)));
        digits |= digit << (GRID_DIGIT_BITS * place);
    }
    mask is_exact = miss == 0.0F;
    return any_lane(is_exact) ? both(is_exact, is_entry(digits)) : is_exact;
}

// The scale at which a sub-block is exact, as a note, if `scale` is that one; else zero.
FUNCTION lane checked_scale(block_ref block, int sub, lane scale) {
    lane inverse = divide(1.0F, scale);
    mask is_exact = scale > 0.0F;
    mask shifts_down = is_shifted_down(block, sub * SUB_VALUES, inverse);
    for (int entry = 0; entry < SUB_ENTRIES && any_lane(is_exact); entry++) {
        int first = sub * SUB_VALUES + entry * GRID_WIDTH;
        if (SIGNS == GROUP_SHIFT) {
            shifts_down = is_shifted_down(block, first, inverse);
        }
        lane shift = IS_SHIFTED ? shift_where(shifts_down) : splat(0.0F);
        is_exact = both(is_exact, is_exact_entry(block, first, scale, inverse, shift));
        if (SIGNS == EVEN_SIGNS) {
            is_exact = both(is_exact, parity(true_signs(block, first / GROUP_VALUES)) == 0);
        }
    }
    return select(is_exact, SIGNS == SUB_BLOCK_SHIFT ? select(shifts_down, -scale, scale) : scale,
                  0.0F);
}

FUNCTION lane exact_scale(block_ref block, int sub) {
    lane smallest = splat(2.0F);
    ROLLED
    for (int i = sub * SUB_VALUES; i < (sub + 1) * SUB_VALUES; i++) {
        smallest = minimum(smallest, magnitude(value_at(block, i)));
    }
    lane found = splat(0.0F);
    for (int number = 0; number < LOW_LEVELS && any_lane(found == 0.0F); number++) {
        lane scale = checked_scale(block, sub, divide(smallest, low_level(number)));
        found = select(found == 0.0F, scale, found);
    }
    return found;
}

OPERATION ilane step_of_note(block_ref block, int sub, lane unit) {
    lane multiple = divide(magnitude(note_at(block, EXACT_NOTE(sub))), unit);
    return to_ilane(minimum(0.5F * multiple, as_float(STEP_COUNT - 1)));
}

// An F16 of which every noted scale is a step, or zero.
FUNCTION ilane common_half(block_ref block, lane largest) {
    ilane found = isplat(0);
    ROLLED
    for (int top = 0; top < STEP_COUNT; top++) {
        ilane bits = half_of_unit(block, divide(largest, as_float(2 * top + 1)));
        lane unit = unit_of_half(block, bits);
        mask fits = bits != 0;
        for (int sub = 0; sub < SUB_COUNT && any_lane(fits); sub++) {
            lane scale = unit * multiple_of_step(step_of_note(block, sub, unit));
            fits = both(fits, scale == magnitude(note_at(block, EXACT_NOTE(sub))));
        }
        found = iselect(fits, bits, found);
    }
    return found;
}

// Replaces the scales of the exact blocks, and evens out their weights, so that no value is too
// slight for the costs of best_entry to tell its levels apart.
FUNCTION void keep_exact_blocks(block_ref block) {
    mask is_exact = negated(nowhere());
    lane largest = splat(0.0F);
    for (int sub = 0; sub < SUB_COUNT && any_lane(is_exact); sub++) {
        lane scale = exact_scale(block, sub);
        set_note(block, EXACT_NOTE(sub), scale);
        is_exact = both(is_exact, scale != 0.0F);
        largest = maximum(largest, magnitude(scale));
    }
    if (!any_lane(is_exact)) {
        return;
    }
    ilane bits = common_half(block, largest);
    is_exact = both(is_exact, bits != 0);
    lane unit = unit_of_half(block, bits);
    set_scale(block, HALF_SLOT, iselect(is_exact, bits, scale_at(block, HALF_SLOT)));
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        ilane shift_bit = iselect(note_at(block, EXACT_NOTE(sub)) < 0.0F, STEP_COUNT, 0);
        ilane step = step_of_note(block, sub, unit) + shift_bit;
        set_scale(block, STEP_SLOT(sub), iselect(is_exact, step, scale_at(block, STEP_SLOT(sub))));
    }
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i++) {
        set_weight(block, i, select(is_exact, 1.0F, weight_at(block, i)));
    }
    prepare_weights(block);
}
