// A sweep for one instruction set. Rows go in strips of two lanes' width. Nearly all of the time
// goes into `add_products`, which is tiled as a matrix product is.
#include "core/backends/cpu/batch.h"
#include "core/backends/cpu/float_lanes.h"
#include "core/kernels/feedback.h"

#define STRIP_ROWS (2 * LANES)
// As many sums as the registers hold.
#define TILE_COLUMNS (LANES == 16 ? 8 : 4)
// Earlier columns taken at a time: their shares and a strip's errors fit the nearest cache.
#define DEPTH 128

_Static_assert(SWEEP_ROW_MULTIPLE % STRIP_ROWS == 0, "padded rows are whole strips");

struct strip {
    lane *values;        // [2][columns]; each becomes its code
    lane (*sums)[2];     // [FACTOR_PANEL]
    lane (*grids)[2][2]; // [groups][step, offset]
    lane (*errors)[2];   // [columns], in the factor's order; in place of the caller's values
};

static struct strip strip_at(const struct sweep *sweep, int64_t row) {
    lane *work = (lane *)(sweep->work + row * SWEEP_WORK(sweep->columns));
    return (struct strip){
        .values = work,
        .sums = (void *)(work + 2 * sweep->columns),
        .grids = (void *)(work + 2 * (sweep->columns + FACTOR_PANEL)),
        .errors = (void *)(sweep->values + row * sweep->columns),
    };
}

static void begin(const struct sweep *sweep) {
    int64_t columns = sweep->columns;
    int64_t groups = columns / sweep->levels.group_values;
    for (int64_t row = 0; row < sweep->rows; row += STRIP_ROWS) {
        struct strip strip = strip_at(sweep, row);
        for (int half = 0; half < 2; half++) {
            batch_load_values(strip.values + half * columns, TYPE_F32,
                              sweep->values + (row + half * LANES) * columns, columns, LANES);
        }
        for (int i = 0; i < STRIP_ROWS; i++) {
            const float *grids = sweep->grids + 2 * (row + i) * groups;
            for (int64_t group = 0; group < groups; group++) {
                strip.grids[group][0][i / LANES][i % LANES] = grids[2 * group];
                strip.grids[group][1][i / LANES][i % LANES] = grids[2 * group + 1];
            }
        }
    }
}

static void widen(const uint16_t *shares, int depth, float wide[][FACTOR_PANEL]) {
    for (int index = 0; index < depth * FACTOR_PANEL; index += LANES) {
        store_words((float *)wide + index, widen_shorts(load_shorts(shares + index)) << 16);
    }
}

// Adds to the sums of the tile that starts at the panel's column `first`.
OPERATION void add_products(lane fed[][2], int first, lane errors[][2],
                            float shares[][FACTOR_PANEL], int depth) {
    lane tile[TILE_COLUMNS][2];
    UNROLL
    for (int k = 0; k < TILE_COLUMNS; k++) {
        tile[k][0] = fed[first + k][0];
        tile[k][1] = fed[first + k][1];
    }
    for (int j = 0; j < depth; j++) {
        UNROLL
        for (int k = 0; k < TILE_COLUMNS; k++) {
            tile[k][0] = multiply_add(errors[j][0], shares[j][first + k], tile[k][0]);
            tile[k][1] = multiply_add(errors[j][1], shares[j][first + k], tile[k][1]);
        }
    }
    UNROLL
    for (int k = 0; k < TILE_COLUMNS; k++) {
        fed[first + k][0] = tile[k][0];
        fed[first + k][1] = tile[k][1];
    }
}

// `shares` are those among the panel's own columns.
static void round_panel(const struct sweep *sweep, struct strip strip, int64_t start,
                        float shares[][FACTOR_PANEL]) {
    for (int k = 0; k < FACTOR_PANEL; k++) {
        int column = sweep->factor->order[start + k];
        int group = column / sweep->levels.group_values;
        UNROLL
        for (int half = 0; half < 2; half++) {
            lane fed = strip.sums[k][half];
            for (int j = 0; j < k; j++) {
                fed = multiply_add(strip.errors[start + j][half], shares[j][k], fed);
            }
            lane *value = &strip.values[half * sweep->columns + column];
            grid on = make_grid(strip.grids[group][0][half], strip.grids[group][1][half]);
            rounding rounded =
                round_with_feedback(on, sweep->levels.lowest, sweep->levels.highest, *value, fed);
            *value = rounded.code;
            strip.errors[start + k][half] = rounded.error;
        }
    }
}

static void sweep_panel(const struct sweep *sweep, int64_t panel, const uint16_t *shares) {
    _Alignas(64) float wide[DEPTH][FACTOR_PANEL];
    int64_t start = panel * FACTOR_PANEL;
    for (int64_t row = 0; row < sweep->rows; row += STRIP_ROWS) {
        memset(strip_at(sweep, row).sums, 0, FACTOR_PANEL * STRIP_ROWS * sizeof(float));
    }
    for (int64_t j = 0; j < start; j += DEPTH) {
        int depth = start - j < DEPTH ? (int)(start - j) : DEPTH;
        widen(shares + j * FACTOR_PANEL, depth, wide);
        for (int64_t row = 0; row < sweep->rows; row += STRIP_ROWS) {
            struct strip strip = strip_at(sweep, row);
            for (int first = 0; first < FACTOR_PANEL; first += TILE_COLUMNS) {
                add_products(strip.sums, first, strip.errors + j, wide, depth);
            }
        }
    }
    widen(shares + start * FACTOR_PANEL, FACTOR_PANEL, wide);
    for (int64_t row = 0; row < sweep->rows; row += STRIP_ROWS) {
        round_panel(sweep, strip_at(sweep, row), start, wide);
    }
}

static void finish(const struct sweep *sweep) {
    int64_t columns = sweep->columns;
    for (int64_t row = 0; row < sweep->rows; row += STRIP_ROWS) {
        for (int half = 0; half < 2; half++) {
            batch_store_values(sweep->values + (row + half * LANES) * columns,
                               strip_at(sweep, row).values + half * columns, columns, LANES);
        }
    }
}

const struct cpu_sweeper IN_THIS_SET(sweeper) = {begin, sweep_panel, finish};
