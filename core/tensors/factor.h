// What error feedback needs to know of one matrix's inputs: the order in which to round its
// columns, and how much of each rounding error each later column takes on.
//
//   target[k] = weight[k] + the sum over j < k of (weight[j] - rounded[j]) * share[j][k]
//
// Here j and k count in that order. The shares stay in their file, and are read a few panels at a
// time. Panel p is share[0 .. 32p + 31][32p .. 32p + 31], row by row, in BF16; 0 where j >= k.
#pragma once

#include "core/sources/bytes.h"

#define FACTOR_PANEL 32
#define FACTOR_MOST_COLUMNS 65536
// A share's magnitude is below 2 to the first power. One below 2 to the second counts as zero.
#define FACTOR_TOP_EXPONENT 24
#define FACTOR_BOTTOM_EXPONENT (-30)

struct factor {
    const int32_t *order; // each column once; NULL if the matrix has no factor
    struct bytes *bytes;
    uint64_t offset; // of the first panel; all of them lie inside `bytes`
    // Optional: the D of H = U D U', in the factor's order; finite, positive and of any scale.
    // Without it, feedback keeps the blocks' scales, and leaves the codebook types as they are.
    const float *pivots;
};

// How many shares come before a panel.
static inline int64_t factor_panel_start(int64_t panel) {
    return panel * (panel + 1) / 2 * FACTOR_PANEL * FACTOR_PANEL;
}

static inline int64_t factor_share_count(int64_t columns) {
    return factor_panel_start(columns / FACTOR_PANEL);
}

static inline bool factor_fits(int64_t columns) {
    return columns % FACTOR_PANEL == 0 && columns <= FACTOR_MOST_COLUMNS;
}
