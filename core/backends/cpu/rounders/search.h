// The search for a sub-block's best rounding, as far as all types share it. A type rounds the
// sub-block on a few candidate scales, each with feedback among its own values, and offers each
// result here. The work is done in a block of the type's kernel, of which only the sub-block's
// values and codes are set.
//
// A type defines SUB_BLOCK_VALUES and KEPT_CODES before this file, and read_scales after it.
#pragma once

#include <string.h>

#include "core/backends/cpu/rounder.h"

// Far beyond any level of any type, and far below overflow.
#define LARGEST_TARGET 0x1p30F
#define LEAST_SIZE 0x1p-40F

typedef int16_t short_codes __attribute__((vector_size(2 * LANES)));

struct state {
    ilane scales[SCALE_COUNT];
    short_codes codes[KEPT_CODES];
};
_Static_assert(sizeof(struct state) <= (size_t)SWEEP_STATE_BYTES * BLOCK_VALUES * LANES,
               "the state does not fit");

FUNCTION void read_scales(block_ref block);

static void unpack_state(void *memory, const uint8_t *blocks) {
    struct state *state = memory;
    block_state block;
    memset(block.scales, 0, sizeof block.scales);
    batch_load_blocks(block.words, blocks, BLOCK_BYTES, LANES);
    read_scales(&block);
    memcpy(state->scales, block.scales, sizeof state->scales);
}

static void pack_state(const void *memory, uint8_t *blocks) {
    const struct state *state = memory;
    block_state block;
    memcpy(block.scales, state->scales, sizeof state->scales);
    for (int i = 0; i < KEPT_CODES; i++) {
        set_code(&block, i, __builtin_convertvector(state->codes[i], ilane));
    }
    memset(block.words, 0, sizeof block.words);
    pack(&block);
    batch_store_blocks(blocks, block.words, BLOCK_BYTES, LANES);
}

// All values here are in the block's unit.
struct search {
    block_state block;
    struct state *state;
    struct sub_block *sub;
    lane values[SUB_BLOCK_VALUES];
    lane fed[SUB_BLOCK_VALUES];
    lane errors[SUB_BLOCK_VALUES]; // of the candidate at hand
    lane least_loss;
    bool has_best;
};

// What column k takes on from outside the sub-block, and from its errors before `end`.
OPERATION lane fed_to(const struct search *search, int k, int end) {
    lane fed = search->fed[k];
    for (int j = 0; j < end; j++) {
        fed += search->errors[j] * search->sub->factor->coefficients[j][k];
    }
    return fed;
}

OPERATION lane column_loss(const struct search *search, int k, lane fed) {
    lane miss = search->errors[k] + fed;
    return miss * miss * search->sub->factor->pivots[k];
}

// The unit brings all targets below 1, and `least_size` too, so that no stored scale dwarfs it.
OPERATION void begin_search(struct search *search, struct state *state, struct sub_block *sub,
                            lane least_size) {
    block_ref block = &search->block;
    search->state = state;
    search->sub = sub;
    lane largest = maximum(least_size, LEAST_SIZE);
    for (int k = 0; k < SUB_BLOCK_VALUES; k++) {
        search->fed[k] = clamped(sub->fed[k], -LARGEST_TARGET, LARGEST_TARGET);
        largest = maximum(largest, magnitude(sub->values[k]) + magnitude(search->fed[k]));
    }
    block_unit(block) = power_of_two(exponent_of(largest) + 1);
    block_inverse_unit(block) = power_of_two(-exponent_of(largest) - 1);
    block_effort(block) = sub->effort;
    block_has_importance(block) = true;
    memcpy(block->scales, state->scales, sizeof state->scales);
    search->has_best = sub->is_rounded;
    search->least_loss = splat(0.0F);
    for (int k = 0; k < SUB_BLOCK_VALUES; k++) {
        search->values[k] = sub->values[k] * block_inverse_unit(block);
        search->fed[k] *= block_inverse_unit(block);
        if (sub->is_rounded) {
            search->errors[k] = sub->errors[k] * block_inverse_unit(block);
            search->least_loss += column_loss(search, k, fed_to(search, k, k));
        }
    }
}

// Returns where the candidate at hand is the best so far. There it keeps its errors, and the caller
// keeps its scales and codes.
OPERATION mask offer(struct search *search, lane loss) {
    mask is_best = search->has_best ? loss < search->least_loss : negated(nowhere());
    search->has_best = true;
    search->least_loss = select(is_best, loss, search->least_loss);
    for (int k = 0; k < SUB_BLOCK_VALUES; k++) {
        lane error = search->errors[k] * block_unit(&search->block);
        search->sub->errors[k] = select(is_best, error, search->sub->errors[k]);
    }
    return is_best;
}

OPERATION void keep_scale(struct search *search, mask keeps, int slot) {
    ilane *kept = &search->state->scales[slot];
    *kept = iselect(keeps, scale_at(&search->block, slot), *kept);
}

OPERATION void keep_codes(struct search *search, mask keeps, int first, int count) {
    for (int i = first; i < first + count; i++) {
        ilane kept = __builtin_convertvector(search->state->codes[i], ilane);
        kept = iselect(keeps, code_at(&search->block, i), kept);
        search->state->codes[i] = __builtin_convertvector(kept, short_codes);
    }
}
