#include "core/backends/feedback.h"

#include <float.h>
#include <stdlib.h>

#include "core/backends/feedback_order.h"
#include "core/backends/gpu_sweep.h"
#include "core/support/numbers.h"

// With their controls, this many rows keep a core busy for each panel that it reads.
#define CPU_SWEEP_ROWS 128

int64_t feedback_most_rows(const struct feedback_context *feedback, int64_t columns) {
    return feedback->gpu == NULL ? CPU_SWEEP_ROWS : gpu_sweep_most_rows(columns);
}

// Points the sweep's arrays into the thread's memory. Returns room for a panel, or NULL.
static uint16_t *reserve(struct feedback_context *feedback, struct sweep *sweep,
                         struct error *error) {
    size_t columns = sweep->task->columns;
    size_t rows = sweep->strips * SWEEP_STRIP;
    size_t summed_rows = sweep_summed_strips(sweep) * SWEEP_STRIP;
    size_t size = summed_rows * (columns + SWEEP_SPAN + 1) * sizeof(float) +
                  columns * (rows * SWEEP_STATE_BYTES + sizeof(int32_t)) +
                  columns * FACTOR_PANEL * sizeof(uint16_t);
    if (size > feedback->memory_size) {
        free(feedback->memory);
        feedback->memory = aligned_alloc(64, size);
        feedback->memory_size = feedback->memory == NULL ? 0 : size;
    }
    if (feedback->memory == NULL) {
        error_set(error, FAULT_SYSTEM, "out of memory for error feedback; try fewer --threads");
        return NULL;
    }
    sweep->errors = feedback->memory;
    sweep->sums = sweep->errors + summed_rows * columns;
    sweep->losses = sweep->sums + summed_rows * SWEEP_SPAN;
    sweep->places = (int32_t *)(sweep->losses + summed_rows);
    sweep->states = (uint8_t *)(sweep->places + columns);
    return (uint16_t *)(sweep->states + columns * rows * SWEEP_STATE_BYTES);
}

static bool run_sweep(const struct feedback_context *feedback, struct sweep *sweep,
                      uint16_t *coefficients, struct error *error) {
    feedback->set->sweeper->begin(sweep);
    for (int64_t column = 0; column < sweep->task->columns; column += FACTOR_PANEL) {
        struct sweep_span span = sweep_span_at(sweep, column);
        sweep->has_far_sums = feedback->gpu != NULL && (span.start > 0 || span.depth > span.end);
        if (sweep->has_far_sums && column == span.start &&
            !gpu_sum_span(feedback->gpu, feedback->gpu_queue, sweep, span, error)) {
            return false;
        }
        int64_t first = sweep->has_far_sums ? span.start : 0;
        int64_t end = MAX(span.depth, column + FACTOR_PANEL);
        end = sweep->has_far_sums ? MIN(end, span.end) : end;
        if (!sweep_read(sweep, column / FACTOR_PANEL, first, end,
                        coefficients + first * FACTOR_PANEL, error)) {
            return false;
        }
        instruction_set_sweep_panel(feedback->set, sweep, column / FACTOR_PANEL, coefficients);
    }
    return true;
}

bool feed_back(struct feedback_context *feedback, const struct encode_task *task,
               const struct factor *factor, struct error *error) {
    bool searches = factor->pivots != NULL && order_keeps_panels(factor->order, task->columns);
    if (!feedback_serves(task->type, searches)) {
        return true;
    }
    struct sweep sweep = {
        .task = task,
        .factor = factor,
        .method = searches ? SWEEP_SUB_BLOCKS : SWEEP_COLUMNS,
        .strips = (task->rows + SWEEP_STRIP - 1) / SWEEP_STRIP,
        .largest_pivot = FLT_MIN,
    };
    uint16_t *coefficients = reserve(feedback, &sweep, error);
    if (coefficients == NULL) {
        return false;
    }
    for (int32_t k = 0; k < task->columns; k++) {
        sweep.places[factor->order[k]] = k;
        sweep.largest_pivot = MAX(sweep.largest_pivot, searches ? factor->pivots[k] : 0);
    }
    if (!run_sweep(feedback, &sweep, coefficients, error)) {
        return false;
    }
    if (searches && factor->hessian != NULL) {
        sweep.method = SWEEP_REFINING;
        if (!run_sweep(feedback, &sweep, coefficients, error)) {
            return false;
        }
    }
    feedback->set->sweeper->finish(&sweep);
    return true;
}
