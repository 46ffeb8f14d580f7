#include "core/backends/gpu_sweep.h"

#include <string.h>

#include "core/support/clock.h"
#include "core/support/numbers.h"

// Any GPU does this many well within its watchdog's time.
#define SAFE_PRODUCTS ((int64_t)1 << 29)
#define WORD_BYTES ((size_t)4)
#define STRIP_SPAN_BYTES (WORD_BYTES * SWEEP_STRIP * SWEEP_SPAN)

_Static_assert(SWEEP_PANEL == FACTOR_PANEL &&
                   GPU_SWEEP_ROWS / SWEEP_STRIP * STRIP_SPAN_BYTES <= GPU_BUFFER_BYTES,
               "a span does not fit");
_Static_assert(GPU_SWEEP_COEFFICIENTS >= FACTOR_MOST_COLUMNS * FACTOR_PANEL &&
                   sizeof(uint16_t) * GPU_SWEEP_COEFFICIENTS <= GPU_BUFFER_BYTES,
               "the longest panel does not fit");

int64_t gpu_sweep_most_rows(int64_t columns) {
    int64_t rows = GPU_SWEEP_ERRORS / (int64_t)round_up(columns, SWEEP_SPAN);
    return MIN(rows, GPU_SWEEP_ROWS) / 2 / SWEEP_STRIP * SWEEP_STRIP;
}

static bool run_job(struct gpu_queue *queue, const struct sweep_job *job, struct error *error) {
    return queue->gpu->driver->sweep(queue, job, error) || gpu_give_up(queue->gpu, error);
}

static bool send_errors(struct gpu_queue *queue, const struct sweep *sweep, struct sweep_span span,
                        struct error *error) {
    int64_t strips = sweep_summed_strips(sweep);
    for (int64_t strip = 0; strip < strips; strip++) {
        memcpy(queue->buffer + strip * STRIP_SPAN_BYTES,
               sweep->errors + (strip * sweep->task->columns + span.start) * SWEEP_STRIP,
               WORD_BYTES * SWEEP_STRIP * (span.end - span.start));
    }
    struct sweep_job job = {
        .at = WORD_BYTES * SWEEP_ERRORS_AT +
              span.start / SWEEP_SPAN * 2 * sweep->strips * STRIP_SPAN_BYTES,
        .sent_bytes = strips * STRIP_SPAN_BYTES,
    };
    return run_job(queue, &job, error);
}

// The sums of the last strip and a panel's last column, as the GPU should find them.
static void expect_sums(const struct sweep *sweep, struct sweep_span span, const uint16_t *panel,
                        float sums[SWEEP_STRIP]) {
    const float *errors =
        sweep->errors + (sweep_summed_strips(sweep) - 1) * sweep->task->columns * SWEEP_STRIP;
    memset(sums, 0, SWEEP_STRIP * sizeof *sums);
    for (int64_t j = 0; j < span.depth; j++) {
        uint32_t bits = (uint32_t)panel[(j + 1) * FACTOR_PANEL - 1] << 16;
        float coefficient;
        memcpy(&coefficient, &bits, sizeof bits);
        if (j < span.start || j >= span.end) {
#pragma omp simd
            for (int row = 0; row < SWEEP_STRIP; row++) {
                sums[row] += errors[j * SWEEP_STRIP + row] * coefficient;
            }
        }
    }
}

static bool multiply(struct gpu_queue *queue, void *kernel, const struct sweep *sweep,
                     struct sweep_span span, float expected[SWEEP_STRIP], struct error *error) {
    uint16_t *coefficients = (uint16_t *)queue->buffer;
    int64_t panel_size = span.depth * FACTOR_PANEL;
    int span_panels = (int)((span.end - span.start) / FACTOR_PANEL);
    int64_t panel_products = panel_size * sweep_summed_strips(sweep) * SWEEP_STRIP;
    struct job_limit *limit = &queue->gpu->sweep_limit;
    int panels = 0;
    for (int first = 0; first < span_panels; first += panels) {
        int64_t in_time = MAX(job_limit_now(limit, SAFE_PRODUCTS) / panel_products, 1);
        int64_t most = MIN(in_time, GPU_SWEEP_COEFFICIENTS / panel_size);
        panels = (int)MIN(most, span_panels - first);
        for (int i = 0; i < panels; i++) {
            if (!sweep_read(sweep, span.start / FACTOR_PANEL + first + i, 0, span.depth,
                            coefficients + i * panel_size, error)) {
                return false;
            }
        }
        if (first + panels == span_panels) {
            expect_sums(sweep, span, coefficients + (panels - 1) * panel_size, expected);
        }
        struct sweep_job job = {
            .at = WORD_BYTES * SWEEP_COEFFICIENTS_AT,
            .sent_bytes = panels * panel_size * sizeof *coefficients,
            .kernel = kernel,
            .groups = sweep_summed_strips(sweep) * panels,
            .launch = {2 * (int)sweep->strips, (int)span.start, (int)span.depth, first, panels},
        };
        double began = clock_seconds();
        if (!run_job(queue, &job, error)) {
            return false;
        }
        job_limit_learn(limit, panels * panel_products, clock_seconds() - began);
    }
    return true;
}

// A driver that compiles the kernel wrongly must not lead to a wrong file.
static bool fetch_sums(struct gpu_queue *queue, const struct sweep *sweep, struct sweep_span span,
                       const float expected[SWEEP_STRIP], struct error *error) {
    int64_t strips = sweep_summed_strips(sweep);
    struct sweep_job job = {.at = WORD_BYTES * SWEEP_SUMS_AT,
                            .fetched_bytes = strips * STRIP_SPAN_BYTES};
    if (!run_job(queue, &job, error)) {
        return false;
    }
    memcpy(sweep->sums, queue->buffer, job.fetched_bytes);
    const float *found =
        sweep->sums + ((strips - 1) * SWEEP_SPAN + span.end - span.start - 1) * SWEEP_STRIP;
    for (int row = 0; row < SWEEP_STRIP; row++) {
        if (found[row] != expected[row]) {
            error_set(error, FAULT_SYSTEM, "its error feedback differs from the CPU's");
            return gpu_give_up(queue->gpu, error);
        }
    }
    return true;
}

bool gpu_sum_span(struct gpu *gpu, struct gpu_queue **queue, const struct sweep *sweep,
                  struct sweep_span span, struct error *error) {
    void *kernel = gpu_begin(gpu, queue, type_of(SWEEP_TYPE), SWEEPING, error);
    // Refining starts where the first sweep ended.
    struct sweep_span before =
        sweep_span_at(sweep, (span.start > 0 ? span.start : sweep->task->columns) - 1);
    float expected[SWEEP_STRIP] = {0};
    return kernel != NULL && send_errors(*queue, sweep, before, error) &&
           multiply(*queue, kernel, sweep, span, expected, error) &&
           fetch_sums(*queue, sweep, span, expected, error);
}
