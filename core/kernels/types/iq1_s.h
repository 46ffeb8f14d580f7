// IQ1_S: 256 values in 50 bytes.
//
//   F16 | 32 low bytes of indexes | 8 times: 4 x 3 high bits, a 3-bit step, the bit of the shift
#pragma once

#include "core/kernels/grids/iq1.h"

#define BLOCK_BYTES 50
#define SCALE_UNIT 1.0F
#define SUB_VALUES 32
#define STEP_COUNT 8
#define SIGNS SUB_BLOCK_SHIFT
#define GUESS_FACTOR 0.82F
#define GUESS_SMOOTHING 0.1F
#define TRIAL_SPREAD 0.4F
#define TRIAL_COUNTS 1, 2, 6
#include "core/kernels/codebooks/format.h"

OPERATION void lay_out(block_ref block, bool packs) {
    move_scale(block, packs, HALF_SLOT, 0, 16, 0);
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        int first = 8 * 34 + 16 * sub;
        for (int i = 0; i < SUB_GROUPS; i++) {
            int group = sub * SUB_GROUPS + i;
            move_code(block, packs, INDEX_SLOT(group), 0, 8, 8 * (2 + group));
            move_code(block, packs, INDEX_SLOT(group), 8, 3, first + 3 * i);
        }
        move_scale(block, packs, STEP_SLOT(sub), 0, 4, first + 12);
    }
}
