// IQ1_M: 256 values in 56 bytes.
//
//   32 low bytes of indexes | 32 times: 3 high bits, the bit of the shift |
//   4 times: 4 3-bit steps, 4 bits of the F16
#pragma once

#include "core/kernels/grids/iq1.h"

#define BLOCK_BYTES 56
#define SCALE_UNIT 1.0F
#define SUB_VALUES 16
#define STEP_COUNT 8
#define SIGNS GROUP_SHIFT
#define GUESS_FACTOR 0.85F
#define GUESS_SMOOTHING 0.1F
#define TRIAL_SPREAD 0.5F
#define TRIAL_COUNTS 1, 2, 6
#include "core/kernels/codebooks/format.h"

OPERATION void lay_out(block_ref block, bool packs) {
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        move_code(block, packs, INDEX_SLOT(group), 0, 8, 8 * group);
        move_code(block, packs, INDEX_SLOT(group), 8, 3, 8 * 32 + 4 * group);
        move_code(block, packs, SIGNS_SLOT(group), 0, 1, 8 * 32 + 4 * group + 3);
    }
    ROLLED
    for (int quarter = 0; quarter < 4; quarter++) {
        int first = 8 * 48 + 16 * quarter;
        for (int i = 0; i < 4; i++) {
            move_scale(block, packs, STEP_SLOT(4 * quarter + i), 0, 3, first + 3 * i);
        }
        move_scale(block, packs, HALF_SLOT, 4 * quarter, 4, first + 12);
    }
}
