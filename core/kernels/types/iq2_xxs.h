// IQ2_XXS: 256 values in 66 bytes.
//
//   F16 | 8 times: 4 index bytes, 4 x 7 signs, a 4-bit step
#pragma once

#include "core/kernels/grids/iq2_xxs.h"

#define BLOCK_BYTES 66
#define SCALE_UNIT 0.125F
#define SUB_VALUES 32
#define STEP_COUNT 16
#define SIGNS EVEN_SIGNS
#define GUESS_FACTOR 0.0295F
#define GUESS_SMOOTHING 0.3F
#define TRIAL_SPREAD 0.5F
#define TRIAL_COUNTS 1, 2, 8
#define MISS_COST 10
#include "core/kernels/codebooks/format.h"

OPERATION void lay_out(block_ref block, bool packs) {
    move_scale(block, packs, HALF_SLOT, 0, 16, 0);
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        int first = 16 + 64 * sub;
        for (int i = 0; i < SUB_GROUPS; i++) {
            int group = sub * SUB_GROUPS + i;
            move_code(block, packs, INDEX_SLOT(group), 0, 8, first + 8 * i);
            move_code(block, packs, SIGNS_SLOT(group), 0, 7, first + 32 + 7 * i);
        }
        move_scale(block, packs, STEP_SLOT(sub), 0, 4, first + 60);
    }
}
