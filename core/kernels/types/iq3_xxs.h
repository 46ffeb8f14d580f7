// IQ3_XXS: 256 values in 98 bytes. An entry is 4 values.
//
//   F16 | 64 index bytes | 8 times: 4 x 7 signs, a 4-bit step
#pragma once

#include "core/kernels/grids/iq3_xxs.h"

#define BLOCK_BYTES 98
#define SCALE_UNIT 0.25F
#define SUB_VALUES 32
#define STEP_COUNT 16
#define SIGNS EVEN_SIGNS
#define GUESS_FACTOR 0.025F
#define GUESS_SMOOTHING 4.0F
#define GUESS_LIMIT 0.0195F
#define TRIAL_SPREAD 0.36F
#define TRIAL_COUNTS 1, 3, 12
#define MISS_COST 9
#include "core/kernels/codebooks/format.h"

OPERATION void lay_out(block_ref block, bool packs) {
    move_scale(block, packs, HALF_SLOT, 0, 16, 0);
    ROLLED
    for (int entry = 0; entry < GROUP_COUNT * GROUP_ENTRIES; entry++) {
        move_code(block, packs, INDEX_SLOT(entry), 0, 8, 8 * (2 + entry));
    }
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        int first = 8 * 66 + 32 * sub;
        for (int i = 0; i < SUB_GROUPS; i++) {
            move_code(block, packs, SIGNS_SLOT(sub * SUB_GROUPS + i), 0, 7, first + 7 * i);
        }
        move_scale(block, packs, STEP_SLOT(sub), 0, 4, first + 28);
    }
}
