#include "core/backends/gpu_sweep.h"

#include <string.h>

#include "core/support/numbers.h"

#define WORD_BYTES ((size_t)4)
#define MOST_SHARES (2 * (int64_t)GPU_SWEEP_SHARE_WORDS)

_Static_assert(SWEEP_PANEL == FACTOR_PANEL && SWEEP_ROW_MULTIPLE % SWEEP_GROUP_ROWS == 0 &&
                   SWEEP_SHARES_AT - SWEEP_ORDER_AT >= FACTOR_MOST_COLUMNS,
               "the kernel and the host disagree");
_Static_assert(MOST_SHARES >= (int64_t)FACTOR_MOST_COLUMNS * FACTOR_PANEL &&
                   WORD_BYTES * GPU_SWEEP_SHARE_WORDS <= GPU_BUFFER_BYTES,
               "the longest panel does not fit");

static bool run_job(struct gpu_queue *queue, const struct sweep_job *job, struct error *error) {
    return queue->gpu->driver->sweep(queue, job, error) || gpu_give_up(queue->gpu, error);
}

static bool send_words(struct gpu_queue *queue, const void *words, size_t count, size_t at,
                       struct error *error) {
    for (size_t done = 0; done < WORD_BYTES * count; done += GPU_BUFFER_BYTES) {
        struct sweep_job job = {.at = WORD_BYTES * at + done,
                                .sent_bytes =
                                    MIN(WORD_BYTES * count - done, (size_t)GPU_BUFFER_BYTES)};
        memcpy(queue->buffer, (const uint8_t *)words + done, job.sent_bytes);
        if (!run_job(queue, &job, error)) {
            return false;
        }
    }
    return true;
}

static bool fetch_codes(struct gpu_queue *queue, const struct sweep *sweep, struct error *error) {
    size_t size = WORD_BYTES * sweep->rows * sweep->columns;
    for (size_t done = 0; done < size; done += GPU_BUFFER_BYTES) {
        struct sweep_job job = {.at = WORD_BYTES * SWEEP_VALUES_AT + done,
                                .fetched_bytes = MIN(size - done, (size_t)GPU_BUFFER_BYTES)};
        if (!run_job(queue, &job, error)) {
            return false;
        }
        memcpy((uint8_t *)sweep->values + done, queue->buffer, job.fetched_bytes);
    }
    return true;
}

static bool run_panels(struct gpu_queue *queue, const struct sweep *sweep, struct sweep_job *job,
                       struct error *error) {
    int panels = (int)(sweep->columns / FACTOR_PANEL);
    for (int first = 0; first < panels; first = job->end_panel) {
        int end = first + 1;
        while (end < panels &&
               factor_panel_start(end + 1) - factor_panel_start(first) <= MOST_SHARES) {
            end++;
        }
        job->launch.first_panel = first;
        job->end_panel = end;
        job->sent_bytes = (factor_panel_start(end) - factor_panel_start(first)) * sizeof(uint16_t);
        if (!factor_read(sweep->factor, first, end, (uint16_t *)queue->buffer, error) ||
            !run_job(queue, job, error)) {
            return false;
        }
    }
    return true;
}

bool sweep_on_gpu(struct gpu *gpu, struct gpu_queue **queue, const struct sweep *sweep,
                  struct error *error) {
    struct levels levels = sweep->levels;
    size_t rows = round_up(sweep->rows, SWEEP_GROUP_ROWS);
    size_t count = rows * sweep->columns;
    struct sweep_job job = {
        .at = WORD_BYTES * SWEEP_SHARES_AT,
        .kernel = gpu_begin(gpu, queue, type_of(SWEEP_TYPE), SWEEPING, error),
        .groups = rows / SWEEP_GROUP_ROWS,
        .launch = {(int)sweep->columns, levels.group_values, levels.lowest, levels.highest, 0, 0},
    };
    return job.kernel != NULL && send_words(*queue, sweep->values, count, SWEEP_VALUES_AT, error) &&
           send_words(*queue, sweep->grids, 2 * count / levels.group_values, SWEEP_GRIDS_AT,
                      error) &&
           send_words(*queue, sweep->factor->order, sweep->columns, SWEEP_ORDER_AT, error) &&
           run_panels(*queue, sweep, &job, error) && fetch_codes(*queue, sweep, error);
}
