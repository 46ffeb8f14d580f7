// Brings a block's values to a size at which a search's sums and products stay normal.
#pragma once

#include "core/kernels/block.h"

// An exponent, relative to the largest in the block.
#define NEGLIGIBLE_VALUE (-20)
// No stored scale reaches a block below this power of two.
#define NEGLIGIBLE_BLOCK (-40)

// Leaves the other lanes as they are, with a unit of 1.
FUNCTION void normalise_values(block_ref block, mask wanted) {
    ilane largest = isplat(0);
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i++) {
        largest = imaximum(largest, bits_of(value_at(block, i)) & MAGNITUDE_BITS);
    }
    ilane exponent = (largest >> 23) - 127;
    mask stays = either(exponent < NEGLIGIBLE_BLOCK, negated(wanted));
    exponent = iselect(stays, 0, iminimum(exponent, 126));
    block_unit(block) = power_of_two(exponent);
    block_inverse_unit(block) = power_of_two(-exponent);
    lane negligible = select(wanted, power_of_two(NEGLIGIBLE_VALUE), 0.0F);
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i++) {
        lane value = value_at(block, i) * block_inverse_unit(block);
        set_value(block, i, select(magnitude(value) < negligible, 0.0F, value));
    }
}
