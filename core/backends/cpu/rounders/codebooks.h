// Feedback for the IQ1, IQ2 and IQ3 types. The candidates are the steps around the one that a
// sub-block has. A group's 8 values are rounded at once, so there is no feedback among them: they
// aim for the point where their loss would be zero, weighted by that loss's diagonal.
#pragma once

#define SUB_BLOCK_VALUES SUB_VALUES
#define KEPT_CODES INDEX_SLOT(GROUP_COUNT *GROUP_ENTRIES)
#include "core/backends/cpu/rounders/search.h"

#define LARGEST_AIM 1.99F
#define LEAST_GROUP_WEIGHT 0x1p-24F

// How many steps each effort tries: that many in a row, around the one that the sub-block has.
static const int step_tries[EFFORT_END] = {2, 6, 10};

FUNCTION void read_scales(block_ref block) {
    lay_out(block, false);
}

static void weigh_group(struct search *search, int start) {
    const struct local_factor *factor = search->sub->factor;
    float weights[GROUP_VALUES];
    float largest = 0;
    for (int i = 0; i < GROUP_VALUES; i++) {
        weights[i] = factor->pivots[start + i];
        for (int k = start + i + 1; k < start + GROUP_VALUES; k++) {
            float coefficient = factor->coefficients[start + i][k];
            weights[i] += coefficient * coefficient * factor->pivots[k];
        }
        largest = weights[i] > largest ? weights[i] : largest;
    }
    for (int i = 0; i < GROUP_VALUES; i++) {
        set_weight(&search->block, search->sub->first + start + i,
                   maximum(weights[i] / largest, LEAST_GROUP_WEIGHT));
    }
}

// Rounds the group at `start` within the sub-block, and returns its loss.
static lane try_group(struct search *search, int start) {
    block_ref block = &search->block;
    const float(*coefficients)[FACTOR_PANEL] = search->sub->factor->coefficients + start;
    int first = search->sub->first + start;
    lane fed[GROUP_VALUES];
    lane shifts[GROUP_VALUES];
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        fed[i] = fed_to(search, start + i, start);
        lane shift = fed[i];
        for (int j = 0; j < i; j++) {
            shift -= shifts[j] * coefficients[j][start + i];
        }
        shifts[i] = clamped(shift, -LARGEST_AIM, LARGEST_AIM);
        set_value(block, first + i,
                  clamped(search->values[start + i] + shifts[i], -LARGEST_AIM, LARGEST_AIM));
    }
    quantize_group(block, first / GROUP_VALUES);
    decode_group(block, first / GROUP_VALUES,
                 half_in_block(block, scale_at(block, HALF_SLOT)) * SCALE_UNIT);
    lane loss = splat(0.0F);
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        search->errors[start + i] = search->values[start + i] - value_at(block, first + i);
        for (int j = 0; j < i; j++) {
            fed[i] += search->errors[start + j] * coefficients[j][start + i];
        }
        loss += column_loss(search, start + i, fed[i]);
    }
    return loss;
}

static void try_step(struct search *search, ilane step) {
    int sub = search->sub->first / SUB_VALUES;
    set_scale(&search->block, STEP_SLOT(sub), step);
    lane loss = splat(0.0F);
    for (int start = 0; start < SUB_VALUES; start += GROUP_VALUES) {
        loss += try_group(search, start);
    }
    mask is_best = offer(search, loss);
    keep_scale(search, is_best, STEP_SLOT(sub));
    keep_codes(search, is_best, SIGNS_SLOT(sub * SUB_GROUPS), SUB_GROUPS);
    keep_codes(search, is_best, INDEX_SLOT(sub * SUB_ENTRIES), SUB_ENTRIES);
}

static void round_sub_block(void *memory, struct sub_block *sub) {
    struct state *state = memory;
    struct search search;
    begin_search(&search, state, sub, magnitude(half_value(state->scales[HALF_SLOT])));
    for (int start = 0; start < SUB_VALUES; start += GROUP_VALUES) {
        weigh_group(&search, start);
    }
    int count = step_tries[sub->effort] < STEP_COUNT ? step_tries[sub->effort] : STEP_COUNT;
    ilane step = state->scales[STEP_SLOT(sub->first / SUB_VALUES)] & (STEP_COUNT - 1);
    ilane lowest = iclamped(step - (count - 1) / 2, 0, STEP_COUNT - count);
    for (int i = 0; i < count; i++) {
        for (int shift = 0; shift < (SIGNS == SUB_BLOCK_SHIFT ? 2 : 1); shift++) {
            try_step(&search, lowest + i + shift * STEP_COUNT);
        }
    }
}

#define ROUNDER SUB_VALUES, unpack_state, pack_state, round_sub_block, NULL
