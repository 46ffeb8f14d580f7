// Brings a block's values to a size at which a search's sums and products stay normal.
#pragma once

#include "core/kernels/block.h"

// An exponent, relative to the largest in the block.
#define NEGLIGIBLE_VALUE (-20)
// No stored scale reaches a block below this power of two.
#define NEGLIGIBLE_BLOCK (-40)

// How many values a pass takes at once, so that a CPU need not wait for each result.
#define STRIDE 8

// Without their signs, floats are in the order of their bits.
OPERATION ilane largest_bits(block_ref block) {
    ilane largest[STRIDE];
    UNROLL
    for (int i = 0; i < STRIDE; i++) {
        largest[i] = isplat(0);
    }
    ROLLED
    for (int first = 0; first < BLOCK_VALUES; first += STRIDE) {
        UNROLL
        for (int i = 0; i < STRIDE; i++) {
            largest[i] = imaximum(largest[i], bits_of(value_at(block, first + i)) & MAGNITUDE_BITS);
        }
    }
    UNROLL
    for (int i = 1; i < STRIDE; i++) {
        largest[0] = imaximum(largest[0], largest[i]);
    }
    return largest[0];
}

// Leaves the other lanes as they are, with a unit of 1.
FUNCTION void normalise_values(block_ref block, mask wanted) {
    ilane largest = largest_bits(block);
    ilane exponent = (largest >> 23) - 127;
    mask stays = either(exponent < NEGLIGIBLE_BLOCK, negated(wanted));
    exponent = iselect(stays, 0, iminimum(exponent, 126));
    block_unit(block) = power_of_two(exponent);
    block_inverse_unit(block) = power_of_two(-exponent);
    lane negligible = select(wanted, power_of_two(NEGLIGIBLE_VALUE), 0.0F);
    lane inverse_unit = block_inverse_unit(block);
    ROLLED
    for (int first = 0; first < BLOCK_VALUES; first += STRIDE) {
        UNROLL
        for (int i = 0; i < STRIDE; i++) {
            lane value = value_at(block, first + i) * inverse_unit;
            set_value(block, first + i, select(magnitude(value) < negligible, 0.0F, value));
        }
    }
}
