#include "core/backends/feedback.h"

#include <stdlib.h>
#include <string.h>

#include "core/backends/gpu_sweep.h"
#include "core/support/numbers.h"

// How much of each GPU sweep the CPU does too.
#define CHECKED_ROWS SWEEP_ROW_MULTIPLE
#define CHECKED_PANELS 8

bool type_takes_feedback(const struct type *type) {
    const struct cpu_kernel *kernel = instruction_set_best()->kernels[type->id];
    return kernel != NULL && kernel->read_grids != NULL;
}

int64_t feeder_most_rows(const struct feeder *feeder, int64_t columns) {
    return feeder->gpu == NULL
               ? FEEDBACK_TASK_ROWS
               : GPU_SWEEP_VALUES / columns / SWEEP_ROW_MULTIPLE * SWEEP_ROW_MULTIPLE;
}

// A sweep's memory, in floats. Each part is a multiple of 64 bytes.
struct parts {
    int64_t values;
    int64_t grids;
    int64_t work;
    int64_t shares;
};

static struct parts parts_for(int64_t rows, int64_t columns, bool is_on_gpu) {
    int64_t padded = (int64_t)round_up(rows, SWEEP_ROW_MULTIPLE);
    // For a GPU, `work` serves the check: a copy of some values, then their own work.
    int64_t work =
        is_on_gpu ? CHECKED_ROWS * (columns + SWEEP_WORK(columns)) : padded * SWEEP_WORK(columns);
    return (struct parts){padded * columns, padded * columns / 8, work, columns * FACTOR_PANEL / 2};
}

static float *reserve(struct feeder *feeder, struct parts parts, struct error *error) {
    size_t size = (parts.values + parts.grids + parts.work + parts.shares) * sizeof(float);
    if (size > feeder->memory_size) {
        free(feeder->memory);
        feeder->memory = aligned_alloc(64, size);
        feeder->memory_size = feeder->memory == NULL ? 0 : size;
    }
    if (feeder->memory == NULL) {
        error_set(error, FAULT_SYSTEM, "out of memory for error feedback; try fewer --threads");
    }
    return feeder->memory;
}

static bool agrees(const struct sweep *sweep, const struct sweep *sample, int64_t panels) {
    bool is_same = true;
    for (int64_t start = 0; start < sample->rows * sweep->columns; start += sweep->columns) {
        for (int64_t k = 0; k < panels * FACTOR_PANEL; k++) {
            int64_t index = start + sweep->factor->order[k];
            is_same = is_same && sweep->values[index] == sample->values[index];
        }
    }
    return is_same;
}

// A driver that compiles the kernel wrongly must not lead to a wrong file.
static bool sweep_on_gpu_and_check(const struct feeder *feeder, const struct sweep *sweep,
                                   uint16_t *shares, struct error *error) {
    struct sweep sample = *sweep;
    sample.rows = MIN(sweep->rows, (int64_t)CHECKED_ROWS);
    sample.values = sweep->work;
    sample.work = sweep->work + CHECKED_ROWS * sweep->columns;
    memcpy(sample.values, sweep->values, CHECKED_ROWS * sweep->columns * sizeof(float));
    int64_t panels = MIN(sweep->columns / FACTOR_PANEL, (int64_t)CHECKED_PANELS);
    if (!sweep_on_cpu(feeder->set, &sample, panels, shares, error) ||
        !sweep_on_gpu(feeder->gpu, feeder->gpu_queue, sweep, error)) {
        return false;
    }
    if (!agrees(sweep, &sample, panels)) {
        error_set(error, FAULT_SYSTEM, "its error feedback differs from the CPU's");
        return gpu_give_up(feeder->gpu, error);
    }
    return true;
}

bool feed_back(struct feeder *feeder, const struct encode_task *task, const struct factor *factor,
               struct error *error) {
    const struct cpu_kernel *kernel = feeder->set->kernels[task->type->id];
    struct parts parts = parts_for(task->rows, task->columns, feeder->gpu != NULL);
    float *values = reserve(feeder, parts, error);
    if (values == NULL) {
        return false;
    }
    float *grids = values + parts.values;
    float *work = grids + parts.grids;
    uint16_t *shares = (uint16_t *)(work + parts.work);

    int64_t count = task->rows * task->columns;
    int64_t grid_floats = 2 * count / kernel->levels.group_values;
    instruction_set_decode(feeder->set,
                           &(struct decode_task){task->source_type, task->source, count, values});
    memset(values + count, 0, (parts.values - count) * sizeof *values);
    kernel->read_grids(task->blocks, count, grids);
    memset(grids + grid_floats, 0, (parts.grids - grid_floats) * sizeof *grids);

    struct sweep sweep = {task->rows, task->columns, kernel->levels, factor, grids, values, work};
    if (feeder->gpu == NULL
            ? !sweep_on_cpu(feeder->set, &sweep, task->columns / FACTOR_PANEL, shares, error)
            : !sweep_on_gpu_and_check(feeder, &sweep, shares, error)) {
        return false;
    }
    kernel->write_codes(task->blocks, count, values);
    return true;
}
