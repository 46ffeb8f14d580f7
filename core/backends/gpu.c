#include "core/backends/gpu.h"

#include <math.h>
#include <string.h>

#include "core/backends/runs.h"
#include "core/support/clock.h"
#include "core/support/numbers.h"

// How much of each task the CPU does too: one batch of its widest lanes.
#define CHECKED_BLOCKS 16
#define LARGEST_BLOCK_BYTES 256
#define LARGEST_BLOCK_VALUES 256

// The caller holds the GPU's lock.
static void keep_first_failure(struct gpu *gpu, const struct error *error) {
    if (!gpu->has_failed) {
        error_set(&gpu->failure, FAULT_SYSTEM, "%s (%s) failed: %s", gpu->name, gpu->model,
                  error->message);
        gpu->has_failed = true;
    }
}

bool gpu_give_up(struct gpu *gpu, struct error *error) {
    pthread_mutex_lock(&gpu->lock);
    keep_first_failure(gpu, error);
    pthread_mutex_unlock(&gpu->lock);
    *error = gpu->failure;
    return false;
}

static bool start(struct gpu *gpu, struct error *error) {
    pthread_mutex_lock(&gpu->lock);
    if (!gpu->is_started && !gpu->has_failed) {
        gpu->is_started = gpu->driver->start(gpu, error);
        if (!gpu->is_started) {
            keep_first_failure(gpu, error);
        }
    }
    pthread_mutex_unlock(&gpu->lock);
    return !gpu->has_failed;
}

bool gpu_is_prepared(struct gpu *gpu, const struct type *type, enum direction direction) {
    return gpu->has_failed || gpu->kernels[type->id][direction].kernel != NULL;
}

static bool prepare(struct gpu *gpu, const struct type *type, enum direction direction,
                    struct error *error) {
    struct kernel_slot *slot = &gpu->kernels[type->id][direction];
    pthread_mutex_lock(&slot->lock);
    if (slot->kernel == NULL && start(gpu, error)) {
        slot->kernel = gpu->driver->compile(gpu, type, direction, error);
    }
    bool ok = (slot->kernel != NULL && !gpu->has_failed) || gpu_give_up(gpu, error);
    pthread_mutex_unlock(&slot->lock);
    return ok;
}

struct preparation {
    struct gpu *gpu;
    const struct type *type;
    pthread_t thread;
};

// The GPU keeps a failure for whoever uses it next.
static void *run_preparation(void *user) {
    const struct preparation *preparation = user;
    struct error error;
    prepare(preparation->gpu, preparation->type, ENCODING, &error);
    return NULL;
}

static void wait_for_preparation(void *user) {
    pthread_join(((struct preparation *)user)->thread, NULL);
}

void gpu_prepare_in_background(struct arena *arena, struct gpu *gpu, const struct type *type) {
    struct preparation *preparation = arena_new(arena, struct preparation, 1);
    *preparation = (struct preparation){.gpu = gpu, .type = type};
    if (pthread_create(&preparation->thread, NULL, run_preparation, preparation) == 0) {
        arena_defer(arena, wait_for_preparation, preparation);
    } else {
        run_preparation(preparation);
    }
}

static int64_t most_values(const struct type *type, size_t source_bytes, size_t result_bytes) {
    size_t sources = GPU_SOURCE_BYTES / source_bytes;
    size_t results = GPU_RESULT_BYTES / result_bytes;
    return (int64_t)MIN(sources, results) * type->block_values;
}

int64_t gpu_most_encoded(const struct gpu *gpu, const struct encode_task *task) {
    const struct type *type = task->type;
    int64_t in_time = job_limit_now(&gpu->encoding_limits[type->id][task->effort], GPU_SAFE_VALUES);
    size_t source_bytes = type_bytes(task->source_type, type->block_values);
    return MIN(in_time, most_values(type, source_bytes, gpu_block_bytes(type)));
}

int64_t gpu_most_decoded(const struct type *type) {
    return most_values(type, gpu_block_bytes(type), sizeof(float) * type->block_values);
}

static void copy_blocks(uint8_t *target, size_t target_stride, const uint8_t *source,
                        size_t source_stride, size_t count) {
    if (target_stride == source_stride) {
        memcpy(target, source, count * source_stride);
        return;
    }
    size_t size = MIN(target_stride, source_stride);
    for (size_t i = 0; i < count; i++) {
        memcpy(target + i * target_stride, source + i * source_stride, size);
    }
}

void *gpu_begin(struct gpu *gpu, struct gpu_queue **queue, const struct type *type,
                enum direction direction, struct error *error) {
    if (!prepare(gpu, type, direction, error)) {
        return NULL;
    }
    if (*queue == NULL) {
        *queue = gpu->driver->open_queue(gpu, error);
    }
    return *queue != NULL || gpu_give_up(gpu, error) ? gpu->kernels[type->id][direction].kernel
                                                     : NULL;
}

// Sets the job's kernel and table.
static bool begin_job(struct gpu *gpu, struct gpu_queue **queue, const struct type *type,
                      enum direction direction, struct gpu_job *job, struct error *error) {
    job->kernel = gpu_begin(gpu, queue, type, direction, error);
    if (job->kernel == NULL) {
        return false;
    }
    const struct cpu_kernel *kernel = instruction_set_best()->kernels[type->id];
    job->table_bytes = kernel->table_bytes;
    if (kernel->table_bytes > 0) {
        memcpy((*queue)->buffer + GPU_TABLE_AT, kernel->table, kernel->table_bytes);
    }
    return true;
}

// A driver that compiles a kernel wrongly must not lead to a wrong file.
static bool encoding_agrees_with_cpu(const struct encode_task *task, struct error *error) {
    uint8_t blocks[CHECKED_BLOCKS * LARGEST_BLOCK_BYTES];
    int64_t most = CHECKED_BLOCKS * task->type->block_values;
    struct encode_task sample = *task;
    sample.columns = MIN(task->columns, most);
    sample.rows = MIN(task->rows, most / sample.columns);
    sample.blocks = blocks;
    cpu_encode(&sample);
    return memcmp(blocks, task->blocks, type_bytes(task->type, sample.rows * sample.columns)) ==
               0 ||
           fail(error, FAULT_SYSTEM, "its %s blocks differ from the CPU's", task->type->name);
}

static bool encode_whole(struct gpu *gpu, struct gpu_queue **queue, const struct encode_task *task,
                         struct error *error) {
    const struct type *type = task->type;
    int64_t count = task->rows * task->columns;
    int blocks = (int)(count / type->block_values);
    int64_t weighed_columns = task->importance != NULL ? task->columns : 0;
    struct gpu_job job = {
        .launch = {blocks, task->source_type->id, task->effort,
                   (int)(weighed_columns / type->block_values)},
        .source_bytes = type_bytes(task->source_type, count),
        .importance_bytes = weighed_columns * sizeof(float),
        .result_bytes = blocks * gpu_block_bytes(type),
    };
    if (!begin_job(gpu, queue, type, ENCODING, &job, error)) {
        return false;
    }
    uint8_t *buffer = (*queue)->buffer;
    memcpy(buffer + GPU_SOURCE_AT, task->source, job.source_bytes);
    if (task->importance != NULL) {
        memcpy(buffer + GPU_IMPORTANCE_AT, task->importance, job.importance_bytes);
    }
    double began = clock_seconds();
    if (!gpu->driver->run(*queue, &job, error)) {
        return gpu_give_up(gpu, error);
    }
    job_limit_learn(&gpu->encoding_limits[type->id][task->effort], count, clock_seconds() - began);
    copy_blocks(task->blocks, type->block_bytes, buffer + GPU_RESULT_AT, gpu_block_bytes(type),
                blocks);
    return encoding_agrees_with_cpu(task, error) || gpu_give_up(gpu, error);
}

// Devices differ in which NaN they give, and in the sign of a zero.
static bool decoding_agrees_with_cpu(const struct decode_task *task, struct error *error) {
    float values[CHECKED_BLOCKS * LARGEST_BLOCK_VALUES];
    int64_t count = MIN(task->count, (int64_t)CHECKED_BLOCKS * task->type->block_values);
    cpu_decode(&(struct decode_task){task->type, task->blocks, count, values});
    for (int64_t i = 0; i < count; i++) {
        if (values[i] != task->values[i] && !(isnan(values[i]) && isnan(task->values[i]))) {
            return fail(error, FAULT_SYSTEM, "its decoded %s values differ from the CPU's",
                        task->type->name);
        }
    }
    return true;
}

static bool decode_whole(struct gpu *gpu, struct gpu_queue **queue, const struct decode_task *task,
                         struct error *error) {
    const struct type *type = task->type;
    int blocks = (int)(task->count / type->block_values);
    struct gpu_job job = {
        .launch = {.blocks = blocks},
        .source_bytes = blocks * gpu_block_bytes(type),
        .result_bytes = task->count * sizeof(float),
    };
    if (!begin_job(gpu, queue, type, DECODING, &job, error)) {
        return false;
    }
    uint8_t *buffer = (*queue)->buffer;
    copy_blocks(buffer + GPU_SOURCE_AT, gpu_block_bytes(type), task->blocks, type->block_bytes,
                blocks);
    if (!gpu->driver->run(*queue, &job, error)) {
        return gpu_give_up(gpu, error);
    }
    memcpy(task->values, buffer + GPU_RESULT_AT, job.result_bytes);
    return decoding_agrees_with_cpu(task, error) || gpu_give_up(gpu, error);
}

bool gpu_encode(struct gpu *gpu, struct gpu_queue **queue, const struct encode_task *task,
                struct error *error) {
    struct encode_task whole = encode_ragged_end(instruction_set_best(), task);
    return whole.columns == 0 || encode_whole(gpu, queue, &whole, error);
}

bool gpu_decode(struct gpu *gpu, struct gpu_queue **queue, const struct decode_task *task,
                struct error *error) {
    struct decode_task whole = decode_ragged_end(instruction_set_best(), task);
    return whole.count == 0 || decode_whole(gpu, queue, &whole, error);
}
