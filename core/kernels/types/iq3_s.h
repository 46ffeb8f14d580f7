// IQ3_S: 256 values in 110 bytes. An entry is 4 values.
//
//   F16 | 64 low bytes of indexes | 64 high bits | 32 bytes of signs | 8 4-bit steps
#pragma once

#include "core/kernels/grids/iq3_s.h"

#define BLOCK_BYTES 110
#define SCALE_UNIT 1.0F
#define SUB_VALUES 32
#define STEP_COUNT 16
#define SIGNS FREE_SIGNS
#define GUESS_FACTOR 0.1F
#define GUESS_SMOOTHING 5.0F
#define GUESS_LIMIT 0.08F
#define TRIAL_SPREAD 0.33F
#define TRIAL_COUNTS 1, 3, 12
#define MISS_COST 10
#include "core/kernels/codebooks/format.h"

OPERATION void lay_out(block_ref block, bool packs) {
    move_scale(block, packs, HALF_SLOT, 0, 16, 0);
    ROLLED
    for (int entry = 0; entry < GROUP_COUNT * GROUP_ENTRIES; entry++) {
        move_code(block, packs, INDEX_SLOT(entry), 0, 8, 8 * (2 + entry));
        move_code(block, packs, INDEX_SLOT(entry), 8, 1, 8 * 66 + entry);
    }
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        move_code(block, packs, SIGNS_SLOT(group), 0, 8, 8 * (74 + group));
    }
    ROLLED
    for (int sub = 0; sub < SUB_COUNT; sub++) {
        move_scale(block, packs, STEP_SLOT(sub), 0, 4, 8 * 106 + 4 * sub);
    }
}
