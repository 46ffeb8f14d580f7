// Feedback for the types of kernels/levels/. The first candidate is the scale that a group has.
// Each further one is what the encoder's search finds for the targets that the last candidate led
// to.
#pragma once

// A longer group, which is Q2_0's, keeps its scale.
#define SEARCHES_SCALES (GROUP_VALUES <= FACTOR_PANEL)
#define SUB_BLOCK_VALUES (SEARCHES_SCALES ? GROUP_VALUES : FACTOR_PANEL)
#define KEPT_CODES BLOCK_VALUES
#include "core/backends/cpu/rounders/search.h"

FUNCTION void read_scales(block_ref block) {
    unpack_scales(block);
}

// The scales that `group_grid` reads; the first GROUP_SCALES of them are the group's own.
#if GROUP_COUNT == 1
#define GROUP_SCALE_SLOTS(group)                                                                   \
    { STORED_STEP, STORED_OFFSET }
#elif HAS_OFFSET
#define GROUP_SCALE_SLOTS(group)                                                                   \
    { STEP_MULTIPLE(group), OFFSET_MULTIPLE(group), STORED_STEP, STORED_OFFSET }
#else
#define GROUP_SCALE_SLOTS(group)                                                                   \
    { STEP_MULTIPLE(group), STORED_STEP }
#endif
#define GROUP_SCALES (1 + HAS_OFFSET)

static lane round_column(void *memory, int index, lane value, lane fed) {
    struct state *state = memory;
    block_state block;
    block.inverse_unit = splat(1.0F);
    const int slots[] = GROUP_SCALE_SLOTS(index / GROUP_VALUES);
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        set_scale(&block, slots[i], state->scales[slots[i]]);
    }
    grid on = group_grid(&block, index / GROUP_VALUES);
    ilane code = nearest_code(on, value + fed);
    state->codes[index] = __builtin_convertvector(code, short_codes);
    return value - code_value(on, code);
}

static void try_scale(struct search *search) {
    block_ref block = &search->block;
    int first = search->sub->first;
    grid on = group_grid(block, first / GROUP_VALUES);
    lane loss = splat(0.0F);
    for (int k = 0; k < SUB_BLOCK_VALUES; k++) {
        lane fed = fed_to(search, k, k);
        set_code(block, first + k, nearest_code(on, search->values[k] + fed));
        search->errors[k] = search->values[k] - code_value(on, code_at(block, first + k));
        loss += column_loss(search, k, fed);
    }
    mask is_best = offer(search, loss);
    const int slots[] = GROUP_SCALE_SLOTS(first / GROUP_VALUES);
    for (int i = 0; i < GROUP_SCALES; i++) {
        keep_scale(search, is_best, slots[i]);
    }
    keep_codes(search, is_best, first, SUB_BLOCK_VALUES);
}

#if SEARCHES_SCALES
static const int scale_searches[EFFORT_END] = {1, 2, 3};

static void search_scale(struct search *search) {
    block_ref block = &search->block;
    int first = search->sub->first;
    for (int k = 0; k < SUB_BLOCK_VALUES; k++) {
        set_value(block, first + k, search->values[k] + fed_to(search, k, k));
        set_weight(block, first + k, splat(search->sub->factor->pivots[k]));
    }
    // All candidates cost little beside a sweep's products.
    block_effort(block) = search->sub->effort == EFFORT_QUICKEST ? QUICKEST_EFFORT : BEST_EFFORT;
    bounds range = group_bounds(block, first / GROUP_VALUES);
#if GROUP_COUNT > 1
    search_group(block, first / GROUP_VALUES, range);
#else
    search_scales(block, range);
#endif
}
#endif

static void round_sub_block(void *memory, struct sub_block *sub) {
    struct state *state = memory;
    struct search search;
    begin_search(&search, state, sub,
                 maximum(magnitude(half_value(state->scales[STORED_STEP])),
                         magnitude(half_value(state->scales[STORED_OFFSET]))));
    try_scale(&search);
#if SEARCHES_SCALES
    for (int i = 0; i < scale_searches[sub->effort]; i++) {
        search_scale(&search);
        try_scale(&search);
    }
#endif
}

#define ROUNDER SUB_BLOCK_VALUES, unpack_state, pack_state, round_sub_block, round_column
