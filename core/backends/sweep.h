// A sweep is the heart of error feedback: it rounds some rows, column by column in a factor's
// order, on grids that are already chosen. Each sum adds its terms in that order on every device.
#pragma once

#include "core/tensors/factor.h"

// Rows are padded with zeros to a multiple of this.
#define SWEEP_ROW_MULTIPLE 32
// Floats of `work` for each padded row.
#define SWEEP_WORK(columns) ((columns) + (columns) / 8 + FACTOR_PANEL)

// How a type of kernels/levels/ rounds one value.
struct levels {
    int group_values; // that share a grid; 16 or more
    int lowest;       // as for round_with_feedback
    int highest;
};

struct sweep {
    int64_t rows;
    int64_t columns;
    struct levels levels;
    const struct factor *factor;
    const float *grids; // [rows][groups][step, offset]
    float *values;      // [rows][columns]: weights before, codes after; aligned to 64 bytes
    float *work;        // aligned likewise
};

// Reads the panels [first, end) and checks them.
bool factor_read(const struct factor *factor, int64_t first, int64_t end, uint16_t *shares,
                 struct error *error);

// Sweeps on the CPU. Only the columns of the first `panels` get their codes. `shares` has room for
// the last of those.
struct instruction_set;
bool sweep_on_cpu(const struct instruction_set *set, const struct sweep *sweep, int64_t panels,
                  uint16_t *shares, struct error *error);
