// IQ2_XS: 256 values in 74 bytes.
//
//   F16 | 32 times: a 9-bit index, 7 signs | 16 4-bit steps
#pragma once

#include "core/kernels/grids/iq2_xs.h"

#define BLOCK_BYTES 74
#define SCALE_UNIT 0.125F
#define SUB_VALUES 16
#define STEP_COUNT 16
#define SIGNS EVEN_SIGNS
#define GUESS_FACTOR 0.0296F
#define GUESS_SMOOTHING 0.4F
#define TRIAL_SPREAD 0.54F
#define TRIAL_COUNTS 1, 2, 8
#define MISS_COST 14
#include "core/kernels/codebooks/format.h"

OPERATION void lay_out(block_ref block, bool packs) {
    move_scale(block, packs, HALF_SLOT, 0, 16, 0);
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        move_code(block, packs, INDEX_SLOT(group), 0, 9, 16 + 16 * group);
        move_code(block, packs, SIGNS_SLOT(group), 0, 7, 25 + 16 * group);
    }
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        move_scale(block, packs, STEP_SLOT(sub), 0, 4, 8 * 66 + 4 * sub);
    }
}
