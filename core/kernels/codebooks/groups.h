// Rounding a group of 8 values to signs and entries, at a given scale.
#pragma once

STRUCT(rounding) {
    ilane signs;
    ilane digits[GROUP_ENTRIES];
    lane cross; // as in a match
    lane square;
};

OPERATION lane error_at(lane scale, lane cross, lane square) {
    return scale * (scale * square - cross);
}

// A bit for each value that is to be negative. Where their count must be even and is not, one value
// takes the wrong sign: the one for which that costs least, or with `choice` 1 the next.
FUNCTION ilane signs_of_group(block_ref block, int group, int choice) {
    ilane signs = isplat(0);
    ilane cheapest = isplat(MAGNITUDE_BITS);
    ilane next = cheapest;
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        lane value = value_at(block, group * GROUP_VALUES + i);
        signs |= iselect(value < 0.0F, 1 << i, 0);
        lane cost = magnitude(value) * weight_at(block, group * GROUP_VALUES + i);
        ilane tagged_cost = (bits_of(cost) & ~0xFF) | (1 << i);
        next = iminimum(next, imaximum(cheapest, tagged_cost));
        cheapest = iminimum(cheapest, tagged_cost);
    }
    if (SIGNS == EVEN_SIGNS) {
        signs ^= (choice == 0 ? cheapest : next) & (-parity(signs) & 0xFF);
    }
    return IS_SHIFTED ? isplat(0) : signs;
}

// The weights and pulls of one entry's values, with the group's signs taken out.
OPERATION void aim_at(block_ref block, int group, int part, ilane signs,
                      OUT(lane, weights, GRID_WIDTH), OUT(lane, pulls, GRID_WIDTH)) {
    UNROLL
    for (int place = 0; place < GRID_WIDTH; place++) {
        int i = part * GRID_WIDTH + place;
        lane value = value_at(block, group * GROUP_VALUES + i);
        weights[place] = weight_at(block, group * GROUP_VALUES + i);
        pulls[place] = from_bits(bits_of((value + value) * weights[place]) ^ ((signs >> i) << 31));
    }
}

// The best of `choices` ways to sign or shift the group.
LARGE_FUNCTION rounding round_group(block_ref block, int group, lane unit, ilane step, int choices) {
    lane scale = unit * multiple_of_step(step);
    rounding best;
    for (int choice = 0; choice < choices; choice++) {
        ilane signs = signs_of_group(block, group, choice);
        rounding tried;
        tried.signs = SIGNS == GROUP_SHIFT ? isplat(choice) : signs;
        tried.cross = splat(0.0F);
        tried.square = splat(0.0F);
        lane shift = shift_where(SIGNS == GROUP_SHIFT ? tried.signs != 0 : step >= STEP_COUNT);
        for (int part = 0; part < GROUP_ENTRIES; part++) {
            lane weights[GRID_WIDTH];
            lane pulls[GRID_WIDTH];
            aim_at(block, group, part, signs, weights, pulls);
            match found = best_entry(weights, pulls, scale, shift);
            tried.digits[part] = found.digits;
            tried.cross += found.cross;
            tried.square += found.square;
        }
        if (choice == 0) {
            best = tried;
            continue;
        }
        mask is_better =
            error_at(scale, tried.cross, tried.square) < error_at(scale, best.cross, best.square);
        best.signs = iselect(is_better, tried.signs, best.signs);
        best.cross = select(is_better, tried.cross, best.cross);
        best.square = select(is_better, tried.square, best.square);
        UNROLL
        for (int part = 0; part < GROUP_ENTRIES; part++) {
            best.digits[part] = iselect(is_better, tried.digits[part], best.digits[part]);
        }
    }
    return best;
}

#define NEEDED_CHOICES (SIGNS == GROUP_SHIFT ? 2 : 1)

FUNCTION void quantize_group(block_ref block, int group) {
    bool tries_next_sign = SIGNS == EVEN_SIGNS && block_effort(block) > QUICKEST_EFFORT && KNOB(0, 1) > 0;
    rounding best = round_group(block, group, from_bits(scale_at(block, SEARCH_SLOT)),
                                scale_at(block, STEP_SLOT(group / SUB_GROUPS)),
                                tries_next_sign ? 2 : NEEDED_CHOICES);
    set_code(block, SIGNS_SLOT(group), best.signs);
    UNROLL
    for (int part = 0; part < GROUP_ENTRIES; part++) {
        set_code(block, INDEX_SLOT(group * GROUP_ENTRIES + part), index_of_entry(best.digits[part]));
    }
}
