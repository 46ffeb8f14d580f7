// A sweep visits the columns of some rows in a factor's order, a panel at a time, and rounds each
// to a target that makes up for the errors of the others. feedback.h says why.
//
// The targets are sums of products of errors and coefficients. Each sum adds its terms in one
// order: first the columns outside the panel's span, which a GPU may do, then those inside. Errors
// are cut to 16 significant bits and coefficients have 8, so each product is exact, and a fused
// multiply-add gives the same bits as two operations. All rounding is the CPU's.
#pragma once

#include "core/backends/device.h"
#include "core/backends/sweep_launch.h"

// The most that a type's unpacked scales and codes take, for each value.
#define SWEEP_STATE_BYTES 3

enum sweep_method {
    SWEEP_COLUMNS,    // in any order, on the scales that the blocks have
    SWEEP_SUB_BLOCKS, // with a search for each sub-block's scale
    SWEEP_REFINING,   // after SWEEP_SUB_BLOCKS: the same, against the errors of all other columns
};

// Rows go in strips, and the last row is repeated to fill its strip. SWEEP_SUB_BLOCKS has as many
// strips again, the controls: the same rows with the errors that their blocks came with. All arrays
// are aligned to 64 bytes.
struct sweep {
    const struct encode_task *task;
    const struct factor *factor;
    enum sweep_method method;
    int64_t strips;  // without the controls
    int32_t *places; // [columns]: where each comes in the factor's order
    float largest_pivot;
    // [strips][columns][SWEEP_STRIP], in the factor's order. A weight waits here to be rounded.
    // When refining, the weights lie in the controls' place.
    float *errors;
    float *sums;       // [strips][SWEEP_SPAN][SWEEP_STRIP], for the span at hand
    bool has_far_sums; // whether a GPU has put the terms from outside the span into `sums`
    float *losses;     // [strips][SWEEP_STRIP]: each row's e H e'
    uint8_t *states;   // the unpacked blocks
};

// The strips that take part in products.
static inline int64_t sweep_summed_strips(const struct sweep *sweep) {
    return sweep->method == SWEEP_SUB_BLOCKS ? 2 * sweep->strips : sweep->strips;
}

// The columns [start, end) of a span. Sums run over those before it, and from its end to `depth`.
struct sweep_span {
    int64_t start;
    int64_t end;
    int64_t depth;
};

static inline struct sweep_span sweep_span_at(const struct sweep *sweep, int64_t column) {
    int64_t columns = sweep->task->columns;
    int64_t start = column / SWEEP_SPAN * SWEEP_SPAN;
    return (struct sweep_span){start, start + SWEEP_SPAN < columns ? start + SWEEP_SPAN : columns,
                               sweep->method == SWEEP_REFINING ? columns : start};
}

// Reads and checks the rows [first, end) of a panel: of H when refining, and otherwise of U.
bool sweep_read(const struct sweep *sweep, int64_t panel, int64_t first, int64_t end,
                uint16_t *coefficients, struct error *error);
