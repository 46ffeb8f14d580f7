// What error feedback needs to know of one matrix's inputs: the order in which to round its
// columns, and the Cholesky factor of their Hessian in that order, H = U D U' with ones on U's
// diagonal. U[j][k] is how much of column j's rounding error the later column k takes on:
//
//   target[k] = weight[k] + the sum over j < k of (weight[j] - rounded[j]) * U[j][k]
//
// These coefficients stay in their file, and are read a panel at a time. Panel p is
// U[0 .. 32p + 31][32p .. 32p + 31], row by row, in BF16; 0 where j >= k.
#pragma once

#include "core/sources/bytes.h"

#define FACTOR_PANEL 32
#define FACTOR_MOST_COLUMNS 65536
// A coefficient's magnitude is below 2 to the first power. One below 2 to the second counts as
// zero.
#define FACTOR_TOP_EXPONENT 24
#define FACTOR_BOTTOM_EXPONENT (-30)

struct factor {
    const int32_t *order; // each column once; NULL if the matrix has no factor
    struct bytes *bytes;
    uint64_t offset; // of the first panel; all of them lie inside `bytes`
    // Optional: D, in the factor's order; finite, not negative and of any scale. With it, and with
    // the order of `feedback_order`, feedback also searches scales, and serves the codebook types.
    const float *pivots;
    // Optional, beside `pivots`: H itself, scaled to a mean diagonal of about 1. Panel p is
    // H[all][32p .. 32p + 31], in the factor's order and in BF16. With it, a second sweep refines
    // the first, for twice as many products again.
    struct bytes *hessian;
};

// How many coefficients come before a panel.
static inline int64_t factor_panel_start(int64_t panel) {
    return panel * (panel + 1) / 2 * FACTOR_PANEL * FACTOR_PANEL;
}

static inline int64_t factor_coefficient_count(int64_t columns) {
    return factor_panel_start(columns / FACTOR_PANEL);
}

static inline bool factor_fits(int64_t columns) {
    return columns % FACTOR_PANEL == 0 && columns <= FACTOR_MOST_COLUMNS;
}
