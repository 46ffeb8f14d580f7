// The integer costs that a codebook's network adds and compares.
#pragma once

#include "core/kernels/lanes.h"

// A sum of costs lies within 63/64 of 2^COST_BITS, either way.
#define COST_BITS 30

#if defined(LANES) && LANES == 4 && defined(__SSE2__)
// SSE2 has a minimum only for floats. With this bias in every sum that is compared, its bits are
// those of a positive normal float, and such floats are in the order of their bits.
#define COST_BIAS (1 << COST_BITS)
#define min_cost(a, b) bits_of(minimum(from_bits(a), from_bits(b)))
#else
#define COST_BIAS 0
#define min_cost(a, b) iminimum(a, b)
#endif
