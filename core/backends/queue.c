// Cuts tasks into slices that fit a GPU, and under "auto" chooses where each slice runs. All
// devices give the same bytes, so that choice may depend on the clock.
#include <stdlib.h>

#include "core/backends/device_parts.h"
#include "core/backends/feedback.h"
#include "core/support/clock.h"
#include "core/support/numbers.h"

// A GPU that was slower than the CPU rests for this many times the time that it lost.
#define REST_PER_LOSS 4

// What a queue has learnt of one type.
struct pace {
    double cpu_seconds_per_value; // 0 until measured
    bool is_gpu_warm;             // a first slice pays for allocations, and is not judged
    double gpu_rests_until;
};

struct queue {
    struct device *device;
    size_t gpu_index;
    struct gpu *gpu;             // NULL on the CPU
    struct gpu_queue *gpu_queue; // NULL until it is needed
    struct pace paces[TYPE_ID_END];
    struct feedback_context feedback;
};

struct queue *queue_open(struct device *device, struct error *error) {
    struct queue *queue = calloc(1, sizeof *queue);
    if (queue == NULL) {
        error_set(error, FAULT_SYSTEM, "out of memory");
        return NULL;
    }
    queue->device = device;
    if (device->gpus.count > 0) {
        queue->gpu_index = device->queues_opened++ % device->gpus.count;
        queue->gpu = device->gpus.items[queue->gpu_index];
    }
    return queue;
}

static void leave_gpu(struct queue *queue) {
    if (queue->gpu_queue != NULL) {
        queue->gpu->driver->close_queue(queue->gpu_queue);
    }
    queue->gpu_queue = NULL;
    queue->gpu = NULL;
}

static void leave_failed_gpu(struct queue *queue, const struct error *error) {
    if (!atomic_exchange(&queue->device->is_failure_told[queue->gpu_index], true)) {
        note(queue->device->listener, NOTE_NOTICE, "%s; the CPU takes over its work",
             error->message);
    }
    leave_gpu(queue);
}

void queue_close(struct queue *queue) {
    if (queue != NULL) {
        leave_gpu(queue);
        free(queue->feedback.memory);
        free(queue);
    }
}

_Static_assert(GPU_SAFE_VALUES >= GPU_IMPORTANCE_BYTES / sizeof(float), "a job must hold a row");

// The next part of a task after `done` values: whole rows if one fits, or else part of a row.
static struct encode_task next_slice(const struct encode_task *task, int64_t done, int64_t most) {
    struct encode_task slice = *task;
    int64_t most_columns = GPU_IMPORTANCE_BYTES / sizeof(float);
    int64_t column = done % task->columns;
    if (column == 0 && task->columns <= most_columns) {
        int64_t rows_left = task->rows - done / task->columns;
        slice.rows = MIN(rows_left, most / task->columns);
    } else {
        slice.rows = 1;
        slice.columns = MIN(task->columns - column, most_columns);
    }
    slice.source = (const uint8_t *)task->source + type_bytes(task->source_type, done);
    slice.importance = task->importance != NULL ? task->importance + column : NULL;
    slice.blocks = (uint8_t *)task->blocks + type_bytes(task->type, done);
    return slice;
}

static bool is_gpu_quicker(const struct queue *queue, const struct type *type) {
    const struct pace *pace = &queue->paces[type->id];
    return queue->gpu != NULL && gpu_is_prepared(queue->gpu, type, ENCODING) &&
           pace->cpu_seconds_per_value > 0 && clock_seconds() >= pace->gpu_rests_until;
}

// Each of these two returns how many values it encoded.
static int64_t time_slice_on_cpu(struct queue *queue, const struct encode_task *task,
                                 int64_t done) {
    struct encode_task slice = next_slice(task, done, CPU_TASK_VALUES);
    int64_t count = slice.rows * slice.columns;
    double start = clock_seconds();
    instruction_set_encode(queue->device->set, &slice);
    queue->paces[task->type->id].cpu_seconds_per_value = (clock_seconds() - start) / (double)count;
    return count;
}

static int64_t time_slice_on_gpu(struct queue *queue, const struct encode_task *task,
                                 int64_t done) {
    struct encode_task slice = next_slice(task, done, gpu_most_encoded(queue->gpu, task));
    int64_t count = slice.rows * slice.columns;
    double start = clock_seconds();
    struct error error;
    if (!gpu_encode(queue->gpu, &queue->gpu_queue, &slice, &error)) {
        leave_failed_gpu(queue, &error);
        return 0;
    }
    struct pace *pace = &queue->paces[task->type->id];
    double now = clock_seconds();
    double loss = now - start - pace->cpu_seconds_per_value * (double)count;
    pace->gpu_rests_until = pace->is_gpu_warm ? now + REST_PER_LOSS * loss : now;
    pace->is_gpu_warm = true;
    return count;
}

static void encode_wherever_quicker(struct queue *queue, const struct encode_task *task) {
    for (int64_t done = 0; done < task->rows * task->columns;) {
        done += is_gpu_quicker(queue, task->type) ? time_slice_on_gpu(queue, task, done)
                                                  : time_slice_on_cpu(queue, task, done);
    }
}

static bool fail_on_named_gpu(struct error *error) {
    error_append(error, "; --device auto falls back to the CPU");
    return false;
}

static bool encode_on_gpu(struct queue *queue, const struct encode_task *task,
                          struct error *error) {
    int64_t done = 0;
    while (done < task->rows * task->columns && queue->device->has_head_start[task->type->id] &&
           !gpu_is_prepared(queue->gpu, task->type, ENCODING)) {
        done += time_slice_on_cpu(queue, task, done);
    }
    while (done < task->rows * task->columns) {
        struct encode_task slice = next_slice(task, done, gpu_most_encoded(queue->gpu, task));
        if (!gpu_encode(queue->gpu, &queue->gpu_queue, &slice, error)) {
            return fail_on_named_gpu(error);
        }
        done += slice.rows * slice.columns;
    }
    return true;
}

static bool decode_on_gpu(struct queue *queue, const struct decode_task *task,
                          struct error *error) {
    int64_t most = gpu_most_decoded(task->type);
    for (int64_t done = 0; done < task->count; done += most) {
        struct decode_task slice = {task->type,
                                    (const uint8_t *)task->blocks + type_bytes(task->type, done),
                                    MIN(task->count - done, most), task->values + done};
        if (!gpu_decode(queue->gpu, &queue->gpu_queue, &slice, error)) {
            return fail_on_named_gpu(error);
        }
    }
    return true;
}

static bool check_kernel(const struct type *type, struct error *error) {
    return type_has_kernel(type) ||
           fail(error, FAULT_USAGE, "there is no kernel for %s", type->name);
}

bool queue_encode(struct queue *queue, const struct encode_task *task, struct error *error) {
    if (!check_kernel(task->type, error)) {
        return false;
    }
    if (queue->gpu == NULL || !goes_to_gpu(queue->device, task->type)) {
        instruction_set_encode(queue->device->set, task);
        return true;
    }
    if (!queue->device->is_automatic) {
        return encode_on_gpu(queue, task, error);
    }
    encode_wherever_quicker(queue, task);
    return true;
}

// Decoding costs less than the trip to a GPU, so only a named one does it.
bool queue_decode(struct queue *queue, const struct decode_task *task, struct error *error) {
    if (!check_kernel(task->type, error)) {
        return false;
    }
    if (queue->gpu == NULL || queue->device->is_automatic || task->type->kind != KIND_QUANTIZED) {
        instruction_set_decode(queue->device->set, task);
        return true;
    }
    return decode_on_gpu(queue, task, error);
}

bool queue_feed_back(struct queue *queue, const struct encode_task *task,
                     const struct factor *factor, struct error *error) {
    struct feedback_context *feedback = &queue->feedback;
    bool is_automatic = queue->device->is_automatic;
    feedback->set = queue->device->set;
    feedback->gpu_queue = &queue->gpu_queue;
    for (int64_t row = 0; row < task->rows;) {
        bool uses_gpu = queue->gpu != NULL && (!is_automatic || queue->gpu->class == GPU_DISCRETE);
        feedback->gpu = uses_gpu ? queue->gpu : NULL;
        // Slices of one size, since each reads the whole factor however few its rows.
        int64_t slices = (task->rows - row - 1) / feedback_most_rows(feedback, task->columns) + 1;
        int64_t rows = (task->rows - row - 1) / slices + 1;
        struct encode_task slice = next_slice(task, row * task->columns, rows * task->columns);
        if (feed_back(feedback, &slice, factor, error)) {
            row += slice.rows;
        } else if (!uses_gpu || !queue->gpu->has_failed) {
            return false;
        } else if (is_automatic) {
            leave_failed_gpu(queue, error);
        } else {
            return fail_on_named_gpu(error);
        }
    }
    return true;
}
