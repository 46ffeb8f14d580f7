// The integer costs that a codebook's network adds and compares.
#pragma once

#include "core/kernels/lanes.h"

// A sum of costs lies within 63/64 of the bias, either way. So with the bias, its bits are those of
// a positive normal float.
#define COST_BITS 30
#define COST_BIAS (1 << COST_BITS)

// Such floats are in the same order as their bits, and SSE2 has a minimum only for floats.
OPERATION ilane lesser(ilane a, ilane b) {
    return bits_of(minimum(from_bits(a), from_bits(b)));
}
