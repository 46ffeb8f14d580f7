// IQ2_S: 256 values in 82 bytes.
//
//   F16 | 32 low bytes of indexes | 32 bytes of signs | 32 x 2 high bits | 16 4-bit steps
#pragma once

#include "core/kernels/grids/iq2_s.h"

#define BLOCK_BYTES 82
#define SCALE_UNIT 0.125F
#define SUB_VALUES 16
#define STEP_COUNT 16
#define SIGNS FREE_SIGNS
#define GUESS_FACTOR 0.029F
#define GUESS_SMOOTHING 0.4F
#define TRIAL_SPREAD 0.46F
#define TRIAL_COUNTS 1, 2, 8
#define MISS_COST 18
#include "core/kernels/codebooks/format.h"

OPERATION void lay_out(block_ref block, bool packs) {
    move_scale(block, packs, HALF_SLOT, 0, 16, 0);
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        move_code(block, packs, INDEX_SLOT(group), 0, 8, 8 * (2 + group));
        move_code(block, packs, SIGNS_SLOT(group), 0, 8, 8 * (34 + group));
        move_code(block, packs, INDEX_SLOT(group), 8, 2, 8 * 66 + 2 * group);
    }
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        move_scale(block, packs, STEP_SLOT(sub), 0, 4, 8 * 74 + 4 * sub);
    }
}
