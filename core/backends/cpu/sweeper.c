// A sweep for one instruction set. A batch is LANES rows of a strip, one in each lane. Without a
// GPU most of the time goes into `add_products`, which is tiled as a matrix product is.
#include "core/backends/cpu/float_lanes.h"
#include "core/backends/cpu/rounder.h"
#include "core/support/numbers.h"

// Written by backends.mk: EACH_KERNEL.
#include "kernel_list.h"

#define STRIP_BATCHES (SWEEP_STRIP / LANES)
// As many sums as the registers hold, for two batches.
#define TILE_COLUMNS (LANES == 16 ? 8 : 4)
// Columns taken at a time: their coefficients and a strip's errors fit the nearest cache.
#define DEPTH 128
#define LARGEST_BLOCK 256 // in values, and in bytes
#define LEAST_PIVOT 0x1p-24F

#define ROUNDER_OF(kernel) IN_THIS_SET(rounder_##kernel)
#define DECLARE_ROUNDER(kernel, id, unused) extern const struct rounder ROUNDER_OF(kernel);
#define ROUNDER_ROW(kernel, id, unused) [id] = &ROUNDER_OF(kernel),
EACH_KERNEL(DECLARE_ROUNDER, 0)
static const struct rounder *const rounders[TYPE_ID_END] = {EACH_KERNEL(ROUNDER_ROW, 0)};

// One column of a strip.
typedef lane strip_column[STRIP_BATCHES];
typedef float panel_row[FACTOR_PANEL];

static strip_column *errors_of(const struct sweep *sweep, int64_t strip) {
    return (strip_column *)sweep->errors + strip * sweep->task->columns;
}

static strip_column *sums_of(const struct sweep *sweep, int64_t strip, int64_t start) {
    return (strip_column *)sweep->sums + strip * SWEEP_SPAN + start % SWEEP_SPAN;
}

// Of the block that holds a column. Batches count through all strips.
static void *state_of(const struct sweep *sweep, int64_t batch, int column) {
    int first = column & -sweep->task->type->block_values;
    return sweep->states + (batch * sweep->task->columns + first) * LANES * SWEEP_STATE_BYTES;
}

// Copies one block's worth of each of a batch's rows.
static void gather(const struct encode_task *task, const struct type *type, const void *rows,
                   int64_t batch, int column, void *target) {
    size_t size = type_bytes(type, task->type->block_values);
    size_t row_bytes = type_bytes(type, task->columns);
    const uint8_t *first = (const uint8_t *)rows + type_bytes(type, column);
    for (int i = 0; i < LANES; i++) {
        memcpy((uint8_t *)target + i * size,
               first + MIN(batch * LANES + i, task->rows - 1) * row_bytes, size);
    }
}

static void begin_block(const struct sweep *sweep, int64_t batch, int column) {
    const struct encode_task *task = sweep->task;
    int count = task->type->block_values;
    int own = batch % STRIP_BATCHES;
    strip_column *errors = errors_of(sweep, batch / STRIP_BATCHES);
    strip_column *controls = errors + sweep->strips * task->columns;
    float floats[LANES * LARGEST_BLOCK];
    lane values[LARGEST_BLOCK];
    gather(task, task->source_type, task->source, batch, column, floats);
    batch_load_values(values, task->source_type->id, floats, count, LANES);
    strip_column *waiting = sweep->method == SWEEP_REFINING ? controls : errors;
    for (int i = 0; i < count; i++) {
        waiting[sweep->places[column + i]][own] = values[i];
    }
    if (sweep->method == SWEEP_REFINING) {
        return;
    }
    uint8_t blocks[LANES * LARGEST_BLOCK];
    gather(task, task->type, task->blocks, batch, column, blocks);
    rounders[task->type->id]->unpack_scales(state_of(sweep, batch, column), blocks);
    if (sweep->method == SWEEP_SUB_BLOCKS) {
        lane decoded[LARGEST_BLOCK];
        cpu_decode(&(struct decode_task){task->type, blocks, (int64_t)LANES * count, floats});
        batch_load_values(decoded, TYPE_F32, floats, count, LANES);
        for (int i = 0; i < count; i++) {
            controls[sweep->places[column + i]][own] = passed_error(values[i] - decoded[i]);
        }
    }
}

static void begin(const struct sweep *sweep) {
    const struct encode_task *task = sweep->task;
    for (int64_t batch = 0; batch < sweep->strips * STRIP_BATCHES; batch++) {
        for (int column = 0; column < task->columns; column += task->type->block_values) {
            begin_block(sweep, batch, column);
        }
    }
    if (sweep->method == SWEEP_SUB_BLOCKS) {
        memset(sweep->losses, 0, 2 * sweep->strips * SWEEP_STRIP * sizeof *sweep->losses);
    }
}

static void widen(const uint16_t *coefficients, int depth, panel_row *wide) {
    for (int index = 0; index < depth * FACTOR_PANEL; index += LANES) {
        store_words((float *)wide + index, widen_shorts(load_shorts(coefficients + index)) << 16);
    }
}

// Adds to the tile of sums that starts at a batch, and at the panel's column `first`.
OPERATION void add_to_tile(strip_column *sums, int batch, int first, strip_column *errors,
                           panel_row *coefficients, int depth) {
    lane tile[TILE_COLUMNS][2];
    UNROLL
    for (int k = 0; k < TILE_COLUMNS; k++) {
        tile[k][0] = sums[first + k][batch];
        tile[k][1] = sums[first + k][batch + 1];
    }
    for (int j = 0; j < depth; j++) {
        UNROLL
        for (int k = 0; k < TILE_COLUMNS; k++) {
            float coefficient = coefficients[j][first + k];
            tile[k][0] = multiply_add(errors[j][batch], coefficient, tile[k][0]);
            tile[k][1] = multiply_add(errors[j][batch + 1], coefficient, tile[k][1]);
        }
    }
    UNROLL
    for (int k = 0; k < TILE_COLUMNS; k++) {
        sums[first + k][batch] = tile[k][0];
        sums[first + k][batch + 1] = tile[k][1];
    }
}

// Adds to the sums of the panel's columns [first, end).
static void add_products(strip_column *sums, int first, int end, strip_column *errors,
                         panel_row *coefficients, int depth) {
    for (int batch = 0; batch < STRIP_BATCHES; batch += 2) {
        for (int k = first; k < end; k += TILE_COLUMNS) {
            add_to_tile(sums, batch, k, errors, coefficients, depth);
        }
    }
}

// Adds the terms of the columns [first, end) to all sums of the panel at `start`.
static void add_columns(const struct sweep *sweep, int64_t start, const uint16_t *coefficients,
                        int64_t first, int64_t end) {
    _Alignas(64) panel_row wide[DEPTH];
    for (int64_t j = first; j < end; j += DEPTH) {
        int depth = (int)MIN(end - j, DEPTH);
        widen(coefficients + j * FACTOR_PANEL, depth, wide);
        for (int64_t strip = 0; strip < sweep_summed_strips(sweep); strip++) {
            add_products(sums_of(sweep, strip, start), 0, FACTOR_PANEL, errors_of(sweep, strip) + j,
                         wide, depth);
        }
    }
}

// From here on, `own` are the coefficients among the panel's own columns.
static void round_columns(const struct sweep *sweep, int64_t strip, int64_t start, panel_row *own) {
    const struct type *type = sweep->task->type;
    strip_column *sums = sums_of(sweep, strip, start);
    strip_column *errors = errors_of(sweep, strip) + start;
    for (int k = 0; k < FACTOR_PANEL; k++) {
        int column = sweep->factor->order[start + k];
        for (int batch = 0; batch < STRIP_BATCHES; batch++) {
            lane fed = sums[k][batch];
            for (int j = 0; j < k; j++) {
                fed = multiply_add(errors[j][batch], own[j][k], fed);
            }
            errors[k][batch] = passed_error(rounders[type->id]->round_column(
                state_of(sweep, strip * STRIP_BATCHES + batch, column),
                column & (type->block_values - 1), errors[k][batch], fed));
        }
    }
}

// Factors the sub-block's square of H in place, from its last column back. BF16 may have left it
// short of positive definite, so no pivot falls far below its diagonal entry.
static void factor_square(struct local_factor *local, int count) {
    panel_row *square = local->coefficients;
    for (int k = 0; k < count; k++) {
        local->pivots[k] = MAX(square[k][k], LEAST_PIVOT) / 256;
    }
    for (int k = count - 1; k >= 0; k--) {
        local->pivots[k] = MAX(local->pivots[k], square[k][k]);
        for (int j = k - 1; j >= 0; j--) {
            float coefficient = square[j][k] / local->pivots[k];
            for (int i = 0; i <= j; i++) {
                square[i][j] -= square[i][k] * coefficient;
            }
            square[j][k] = coefficient;
        }
    }
}

// Returns what the pivots were divided by.
static float find_local_factor(const struct sweep *sweep, int64_t start, panel_row *own, int first,
                               int count, struct local_factor *local) {
    for (int j = 0; j < count; j++) {
        memcpy(local->coefficients[j], own[first + j] + first, count * sizeof(float));
        local->pivots[j] = sweep->factor->pivots[start + first + j];
    }
    if (sweep->method == SWEEP_REFINING) {
        factor_square(local, count);
    }
    float largest = 0x1p-126F;
    for (int k = 0; k < count; k++) {
        largest = MAX(largest, local->pivots[k]);
    }
    for (int k = 0; k < count; k++) {
        local->pivots[k] = MAX(local->pivots[k] / largest, LEAST_PIVOT);
    }
    return largest;
}

// Sums over H are half the loss's gradient, g. The same loss comes of the `fed` with U D fed = g.
static void solve_for_fed(struct sub_block *sub, int count, float pivot_unit) {
    for (int j = count - 1; j >= 0; j--) {
        for (int k = j + 1; k < count; k++) {
            sub->fed[j] -= sub->fed[k] * sub->factor->coefficients[j][k];
        }
    }
    for (int k = 0; k < count; k++) {
        sub->fed[k] *= 1 / (sub->factor->pivots[k] * pivot_unit);
    }
}

// Rounds the sub-blocks that start at the panel's column `first`.
static void round_sub_blocks(const struct sweep *sweep, int64_t start, panel_row *own, int first) {
    const struct encode_task *task = sweep->task;
    const struct rounder *rounder = rounders[task->type->id];
    int count = rounder->sub_block_values;
    int end = first + count;
    int column = sweep->factor->order[start + first];
    bool is_refining = sweep->method == SWEEP_REFINING;
    struct local_factor local;
    float pivot_unit = find_local_factor(sweep, start, own, first, count, &local);
    struct sub_block sub = {.factor = &local,
                            .first = column % task->type->block_values,
                            .effort = task->effort,
                            .is_rounded = is_refining};
    for (int64_t strip = 0; strip < sweep->strips; strip++) {
        strip_column *sums = sums_of(sweep, strip, start);
        strip_column *errors = errors_of(sweep, strip) + start;
        strip_column *values = is_refining ? errors + sweep->strips * task->columns : errors;
        add_products(sums, first, end, errors, own, first);
        add_products(sums, first, end, errors + end, own + end,
                     is_refining ? FACTOR_PANEL - end : 0);
        for (int batch = 0; batch < STRIP_BATCHES; batch++) {
            for (int k = 0; k < count; k++) {
                sub.values[k] = values[first + k][batch];
                sub.fed[k] = sums[first + k][batch];
                sub.errors[k] = errors[first + k][batch];
            }
            if (is_refining) {
                solve_for_fed(&sub, count, pivot_unit);
            }
            rounder->round_sub_block(state_of(sweep, strip * STRIP_BATCHES + batch, column), &sub);
            for (int k = 0; k < count; k++) {
                errors[first + k][batch] = passed_error(sub.errors[k]);
            }
        }
        if (!is_refining) {
            add_products(sums, first, end, errors + first, own + first, count);
        }
    }
}

// Once a panel's sums have all their terms, an error plus its sum is how far it is from its target.
static void add_losses(const struct sweep *sweep, int64_t start, panel_row *own) {
    float pivots[FACTOR_PANEL];
    for (int k = 0; k < FACTOR_PANEL; k++) {
        pivots[k] = sweep->factor->pivots[start + k] / sweep->largest_pivot;
    }
    for (int64_t strip = 0; strip < 2 * sweep->strips; strip++) {
        strip_column *sums = sums_of(sweep, strip, start);
        strip_column *errors = errors_of(sweep, strip) + start;
        if (strip >= sweep->strips) {
            add_products(sums, 0, FACTOR_PANEL, errors, own, FACTOR_PANEL);
        }
        for (int batch = 0; batch < STRIP_BATCHES; batch++) {
            lane loss = splat(0.0F);
            for (int k = 0; k < FACTOR_PANEL; k++) {
                lane miss = errors[k][batch] + sums[k][batch];
                loss += miss * miss * pivots[k];
            }
            ((strip_column *)sweep->losses)[strip][batch] += loss;
        }
    }
}

static void sweep_panel(const struct sweep *sweep, int64_t panel, const uint16_t *coefficients) {
    int64_t start = panel * FACTOR_PANEL;
    struct sweep_span span = sweep_span_at(sweep, start);
    if (!sweep->has_far_sums) {
        for (int64_t strip = 0; strip < sweep_summed_strips(sweep); strip++) {
            memset(sums_of(sweep, strip, start), 0, FACTOR_PANEL * sizeof(strip_column));
        }
        add_columns(sweep, start, coefficients, 0, span.start);
        add_columns(sweep, start, coefficients, span.end, span.depth);
    }
    add_columns(sweep, start, coefficients, span.start, start);
    add_columns(sweep, start, coefficients, start + FACTOR_PANEL, MIN(span.end, span.depth));

    _Alignas(64) panel_row own[FACTOR_PANEL];
    widen(coefficients + start * FACTOR_PANEL, FACTOR_PANEL, own);
    if (sweep->method == SWEEP_COLUMNS) {
        for (int64_t strip = 0; strip < sweep->strips; strip++) {
            round_columns(sweep, strip, start, own);
        }
        return;
    }
    for (int first = 0; first < FACTOR_PANEL;
         first += rounders[sweep->task->type->id]->sub_block_values) {
        round_sub_blocks(sweep, start, own, first);
    }
    if (sweep->method == SWEEP_SUB_BLOCKS) {
        add_losses(sweep, start, own);
    }
}

static bool has_improved(const struct sweep *sweep, int64_t row) {
    return sweep->method == SWEEP_COLUMNS ||
           sweep->losses[row] < sweep->losses[sweep->strips * SWEEP_STRIP + row];
}

static void finish(const struct sweep *sweep) {
    const struct encode_task *task = sweep->task;
    const struct type *type = task->type;
    uint8_t blocks[LANES * LARGEST_BLOCK];
    for (int64_t first = 0; first < task->rows; first += LANES) {
        for (int column = 0; column < task->columns; column += type->block_values) {
            rounders[type->id]->pack(state_of(sweep, first / LANES, column), blocks);
            for (int64_t row = first; row < MIN(first + LANES, task->rows); row++) {
                if (has_improved(sweep, row)) {
                    memcpy((uint8_t *)task->blocks + type_bytes(type, row * task->columns + column),
                           blocks + (row - first) * type->block_bytes, type->block_bytes);
                }
            }
        }
    }
}

const struct cpu_sweeper IN_THIS_SET(sweeper) = {begin, sweep_panel, finish};
