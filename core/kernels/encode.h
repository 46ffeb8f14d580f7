// The steps of every encoder, in order. A back end includes this after a type's kernel.
#pragma once

#include "core/kernels/normalise.h"

// An exponent, relative to the largest in the block.
#define LEAST_WEIGHT (-24)

// Errors weigh by importance alone, brought to a largest of 1 to 2 by integer steps, which work at
// any scale. Returns where the block had any importance at all.
FUNCTION mask weigh_by_importance(block_ref block) {
    ilane largest = isplat(0);
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i++) {
        largest = imaximum(largest, bits_of(weight_at(block, i)));
    }
    ilane shift = (largest & 0x7F800000) - (127 << 23);
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i++) {
        ilane bits = bits_of(weight_at(block, i));
        ilane scaled = iselect(bits < (1 << 23), 0, (bits & MAGNITUDE_BITS) - shift);
        set_weight(block, i, from_bits(imaximum(scaled, (127 + LEAST_WEIGHT) << 23)));
    }
    return largest >= (1 << 23);
}

// Without importance, large values matter more: sqrt(2 * mean square + x * x).
FUNCTION void weigh_by_size(block_ref block, mask is_weighed) {
    lane even = splat(0.0F);
    lane odd = splat(0.0F);
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i += 2) {
        even += value_at(block, i) * value_at(block, i);
        odd += value_at(block, i + 1) * value_at(block, i + 1);
    }
    lane base = maximum((even + odd) * divide(2.0F, as_float(BLOCK_VALUES)), power_of_two(-8));
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i++) {
        lane square = base + value_at(block, i) * value_at(block, i);
        lane weight = square * rough_inverse_root(square);
        if (block_has_importance(block)) {
            weight = select(is_weighed, weight_at(block, i), weight);
        }
        set_weight(block, i, weight);
    }
}

FUNCTION void weigh_block(block_ref block) {
    mask has_weights = nowhere();
    if (block_has_importance(block)) {
        has_weights = weigh_by_importance(block);
    }
    STATE(block).holds_importance = true; // unless weights are set again
    if (any_lane(negated(has_weights))) {
        weigh_by_size(block, has_weights);
    }
#ifdef HAS_PREPARE_WEIGHTS
    prepare_weights(block);
#endif
}

#ifndef HAS_QUANTIZE_BLOCK
FUNCTION void quantize_block(block_ref block) {
    ROLLED
    for (int group = 0; group < BLOCK_VALUES / GROUP_VALUES; group++) {
        quantize_group(block, group);
    }
}
#endif

// Takes effort, has_importance and values, and where SEARCHES holds the importance, as weights.
// Leaves the block's words. If it also leaves holds_importance set, a block of the same columns may
// follow with its weights as they are, and `is_weighed` true.
OPERATION void encode_weighed_block(block_ref block, bool is_weighed) {
    block_unit(block) = splat(1.0F);
    block_inverse_unit(block) = splat(1.0F);
    if (SEARCHES(block_effort(block)) && !WEIGHS_ITSELF) {
        normalise_values(block, negated(nowhere()));
        if (!is_weighed) {
            weigh_block(block);
        }
    }
    choose_scales(block);
    quantize_block(block);
    UNROLL_ON_CPU
    for (int i = 0; i < BLOCK_WORDS; i++) {
        STATE(block).words[i] = isplat(0);
    }
    pack(block);
}

#define encode_block(block) encode_weighed_block(block, false)
