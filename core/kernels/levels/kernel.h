// A whole kernel, from a type's description: grid.h, layout.h and the searches say what that holds.
#pragma once

#include "core/kernels/levels/grid.h"
#include "core/kernels/levels/layout.h"

#if HAS_OFFSET
#include "core/kernels/levels/shifted.h"
#else
#include "core/kernels/levels/centred.h"
#endif
#if HAS_PLAIN_ROUNDING
#include "core/kernels/levels/plain.h"
#endif

FUNCTION void choose_scales(block_ref block) {
#if HAS_PLAIN_ROUNDING
    if (!SEARCHES(block_effort(block))) {
        choose_plain_scales(block);
        return;
    }
#endif
    search_scales(block);
}

FUNCTION void quantize_group(block_ref block, int group) {
#if HAS_PLAIN_ROUNDING
    if (!SEARCHES(block_effort(block))) {
        round_plainly(block);
        return;
    }
#endif
    grid on = group_grid(block, group);
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i++) {
        int index = group * GROUP_VALUES + i;
        set_code(block, index, nearest_code(on, value_at(block, index)));
    }
}
