// The integer costs that a codebook's network adds and compares: one of 32 bits in each lane, or
// where the network's argument `is_paired` holds, a pair of unsigned ones whose sums saturate.
#pragma once

#include "core/kernels/lanes/pairs.h"

// A sum of 32-bit costs lies within 63/64 of 2^COST_BITS, either way.
#define COST_BITS 30

#if defined(LANES) && LANES == 4 && defined(__SSE2__)
// SSE2 has a minimum only for floats. With this bias in every sum that is compared, its bits are
// those of a positive normal float, and such floats are in the order of their bits.
#define COST_BIAS (1 << COST_BITS)
#define min_wide_cost(a, b) bits_of(minimum(from_bits(a), from_bits(b)))
#else
#define COST_BIAS 0
#define min_wide_cost(a, b) iminimum(a, b)
#endif

#ifdef LANES

OPERATION ilane sum_of_costs(bool is_paired, ilane a, ilane b) {
    return is_paired ? bits_of_pair(pair_capped_sum(pair_of_bits(a), pair_of_bits(b))) : a + b;
}

OPERATION ilane lesser_cost(bool is_paired, ilane a, ilane b) {
    return is_paired ? bits_of_pair(pair_unsigned_minimum(pair_of_bits(a), pair_of_bits(b)))
                     : min_wide_cost(a, b);
}

#define add_costs(a, b) sum_of_costs(is_paired, a, b)
#define min_cost(a, b) lesser_cost(is_paired, a, b)
#define RUNS_A_PAIR 1
#define pair_for_run(p, run) ((void)(run), (p))
#define costs_of_pair(p) bits_of_pair(p)
#define pair_of_costs(costs) pair_of_bits(costs)
#define after_run(earlier, run, p) (p)

#else

// A GPU searches for a pair's entries in two runs, which spares registers. Each run works on the
// first of a pair, and the compiler drops the second. Since no cost is negative, saturating the
// network's results is the same as saturating every sum.
#define add_costs(a, b) ((a) + (b))
#define min_cost(a, b) min_wide_cost(a, b)
#define RUNS_A_PAIR 2
#define pair_for_run(p, run) make_pair((run) == 0 ? first_of(p) : second_of(p), 0)
#define costs_of_pair(p) first_of(p)
#define pair_of_costs(costs) make_pair(iminimum(costs, 0xFFFF), 0)
#define after_run(earlier, run, p)                                                                 \
    make_pair((run) == 0 ? first_of(p) : first_of(earlier), first_of(p))

#endif
