// Rounding a group of 8 values to signs and entries, at a given scale.
#pragma once

#define NEEDED_CHOICES (SIGNS == GROUP_SHIFT ? 2 : 1)

STRUCT(rounding) {
    ilane signs;  // or the bit of the group's shift
    ilane digits; // of each entry in turn
    parabola fit;
};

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
// cheapest, or for `choice` 1 the next.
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

OPERATION rounding round_with_signs(block_ref block, int group, lane scale, lane shift,
                                    ilane signs) {
    rounding result;
    result.signs = signs;
    result.digits = isplat(0);
    result.fit = flat_parabola();
    ROLLED
    for (int part = 0; part < GROUP_ENTRIES; part++) {
        int first = group * GROUP_VALUES + part * GRID_WIDTH;
        ilane part_signs = signs >> (part * GRID_WIDTH);
        lane weights[GRID_WIDTH];
        lane pulls[GRID_WIDTH];
        UNROLL
        for (int i = 0; i < GRID_WIDTH; i++) {
            ilane sign = IS_SHIFTED ? isplat(0) : (part_signs << (31 - i)) & SIGN_BIT;
            weights[i] = weight_at(block, first + i);
            pulls[i] = from_bits(bits_of(value_at(block, first + i) * weights[i]) ^ sign);
        }
        ilane digits = best_entry(weights, pulls, scale, shift);
        result.digits |= digits << (part * DIGITS_BITS);
        result.fit = parabola_sum(result.fit, fit_of_entry(weights, pulls, digits, shift));
    }
    return result;
}

// The best of `choices` ways to sign or shift a group. `shifts_down` is its sub-block's choice.
LARGE_FUNCTION rounding round_group(block_ref block, int group, lane scale, mask shifts_down,
                                    int choices) {
    rounding best;
    best.signs = isplat(0);
    best.digits = isplat(0);
    best.fit = flat_parabola();
    ROLLED
    for (int choice = 0; choice < choices; choice++) {
        ilane signs = chosen_signs(block, group, choice);
        lane shift = shift_where(SIGNS == GROUP_SHIFT ? signs != 0 : shifts_down);
        rounding tried = round_with_signs(block, group, scale, shift, signs);
        if (choice == 0) {
            best = tried;
        } else {
            mask is_better = error_at(tried.fit, scale) < error_at(best.fit, scale);
            best.signs = iselect(is_better, tried.signs, best.signs);
            best.digits = iselect(is_better, tried.digits, best.digits);
            best.fit = select_parabola(is_better, tried.fit, best.fit);
        }
    }
    return best;
}

FUNCTION void quantize_group(block_ref block, int group) {
    ilane step = scale_at(block, STEP_SLOT(group / SUB_GROUPS));
    lane scale = unit_of_half(block, scale_at(block, HALF_SLOT)) * multiple_of_step(step);
    bool tries_next_flip = SIGNS == EVEN_SIGNS && block_effort(block) == BEST_EFFORT;
    rounding best =
        round_group(block, group, scale, step >= STEP_COUNT, tries_next_flip ? 2 : NEEDED_CHOICES);
    set_code(block, SIGNS_SLOT(group), best.signs);
    UNROLL
    for (int part = 0; part < GROUP_ENTRIES; part++) {
        ilane index = index_of_entry(best.digits >> (part * DIGITS_BITS));
        set_code(block, INDEX_SLOT(group * GROUP_ENTRIES + part), index);
    }
}
