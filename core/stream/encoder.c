#include "core/stream/encoder.h"

#include <math.h>
#include <string.h>

#include "core/support/numbers.h"

enum {
    SLOT_FLOATS,
    SLOT_BLOCKS,
    SLOT_MEASURED
};

// Unless all are asked for, the first SAMPLED_ROWS of every SAMPLE_PERIOD rows are measured.
#define SAMPLED_ROWS 8
#define SAMPLE_PERIOD 512
// Values that are decoded and compared at a time, so that they stay in the nearest caches.
#define MEASURED_VALUES 16384

// Trained weights stay under some thousands. A flipped bit in an exponent gives far more.
#define WILD_MAGNITUDE 0x1p24F

bool weight_is_wild(const char *tensor_name, float magnitude) {
    // These hold huge numbers to switch a frequency or an expert off.
    bool is_mask = starts_with(tensor_name, "rope_") || strstr(tensor_name, "exp_probs_b") != NULL;
    return magnitude > WILD_MAGNITUDE && !is_mask &&
           (ends_with(tensor_name, ".weight") || ends_with(tensor_name, ".bias") ||
            strstr(tensor_name, ".weight.lora_") != NULL);
}

static bool find_floats(struct chunk_encoder *encoder) {
    const struct chunk *chunk = encoder->chunk;
    struct worker *worker = encoder->worker;
    if (encoder->floats != NULL) {
        return true;
    }
    if (chunk->type->kind == KIND_OPAQUE) {
        return fail(worker->error, FAULT_INPUT, "is %s, which is only ever copied; leave it so",
                    chunk->type->name);
    }
    int64_t count = chunk->rows * chunk->tensor->shape[0];
    encoder->float_type = chunk->type;
    encoder->floats = chunk->data;
    if (chunk->type->kind == KIND_QUANTIZED) {
        float *values = worker_scratch(worker, SLOT_FLOATS, (size_t)count * sizeof *values);
        if (values == NULL) {
            return false;
        }
        cpu_decode(&(struct decode_task){chunk->type, chunk->data, count, values});
        encoder->float_type = type_of(TYPE_F32);
        encoder->floats = values;
    }
    encoder->largest = cpu_largest_magnitude(encoder->float_type, encoder->floats, count);
    if (!isfinite(encoder->largest)) {
        return chunk_fail_not_finite(chunk, worker->error);
    }
    return !weight_is_wild(chunk->tensor->name, encoder->largest) ||
           fail(worker->error, FAULT_INPUT,
                "holds a weight of magnitude %g, which no training gives; the source is damaged: "
                "download or save it again",
                (double)encoder->largest);
}

static bool check_copy(struct chunk_encoder *encoder) {
    const struct chunk *chunk = encoder->chunk;
    if (encoder->trusts_copies || chunk->type->kind == KIND_OPAQUE) {
        return true;
    }
    if (chunk->type->kind == KIND_FLOAT) {
        return find_floats(encoder);
    }
    return cpu_blocks_are_finite(chunk->type, chunk->data, chunk->rows * chunk->tensor->shape[0]) ||
           chunk_fail_not_finite(chunk, encoder->worker->error);
}

double tensor_error_above_floor(const struct tensor_error *error, const struct type *type) {
    return fmin(difference_ratio_above_floor(error->sums, type),
                difference_ratio_above_floor(error->plain_sums, type));
}

void tensor_error_merge(struct tensor_error *total, struct tensor_error more) {
    difference_merge(&total->sums, more.sums);
    difference_merge(&total->plain_sums, more.plain_sums);
    total->worst_stretch = fmax(total->worst_stretch, more.worst_stretch);
    total->largest = fmaxf(total->largest, more.largest);
}

static bool measure_rows(struct worker *worker, const struct encode_task *task, int64_t first,
                         int64_t rows, struct tensor_error *measured) {
    int64_t columns = task->columns;
    float *values = worker_scratch(worker, SLOT_MEASURED, rows * columns * sizeof *values);
    if (values == NULL) {
        return false;
    }
    const char *blocks = (char *)task->blocks + type_bytes(task->type, first * columns);
    const char *floats =
        (const char *)task->source + type_bytes(task->source_type, first * columns);
    cpu_decode(&(struct decode_task){task->type, blocks, rows * columns, values});
    struct tensor_error found = {0};
    difference_add_stored(&found.plain_sums, values, task->source_type, floats, NULL,
                          rows * columns);
    found.sums = task->importance == NULL ? found.plain_sums : found.sums;
    for (int64_t start = 0; task->importance != NULL && start < rows * columns; start += columns) {
        difference_add_stored(&found.sums, values + start, task->source_type,
                              floats + start * task->source_type->block_bytes, task->importance,
                              columns);
    }
    found.worst_stretch = tensor_error_above_floor(&found, task->type);
    tensor_error_merge(measured, found);
    return true;
}

static bool measure(const struct chunk_encoder *encoder, const struct encode_task *task,
                    int64_t first_row, struct tensor_error *measured) {
    int64_t wanted = encoder->measures_all_rows ? SAMPLE_PERIOD : SAMPLED_ROWS;
    int64_t most_rows = MAX(MEASURED_VALUES / task->columns, (int64_t)1);
    for (int64_t row = 0; row < task->rows;) {
        int64_t phase = (first_row + row) % SAMPLE_PERIOD;
        if (phase >= wanted) {
            row += SAMPLE_PERIOD - phase;
            continue;
        }
        int64_t rows = MIN(wanted - phase, task->rows - row);
        rows = MIN(rows, most_rows);
        if (!measure_rows(encoder->worker, task, row, rows, measured)) {
            return false;
        }
        row += rows;
    }
    return true;
}

static bool run_task(struct worker *worker, const struct encode_task *task,
                     const struct factor *factor) {
    return queue_encode(worker->queue, task, worker->error) &&
           (factor == NULL || factor->order == NULL ||
            queue_feed_back(worker->queue, task, factor, worker->error));
}

// One task for each matrix that the chunk touches, since each expert has its own importance.
static bool encode(struct chunk_encoder *encoder, const struct planned_tensor *planned,
                   char *blocks, struct tensor_error *measured) {
    const struct chunk *chunk = encoder->chunk;
    struct worker *worker = encoder->worker;
    if (encoder->largest > planned->type->largest_value) {
        return fail(worker->error, FAULT_INPUT,
                    "holds a weight of magnitude %g, and %s reaches only %g; use BF16 or F32 for "
                    "it (as the output's type, or with --tensor-type)",
                    (double)encoder->largest, planned->type->name,
                    (double)planned->type->largest_value);
    }
    int64_t columns = chunk->tensor->shape[0];
    int64_t matrix_rows =
        planned->importance == NULL ? tensor_rows(chunk->tensor) : chunk->tensor->shape[1];
    for (int64_t done = 0; done < chunk->rows;) {
        int64_t row = chunk->first_row + done;
        struct encode_task task = {
            .source_type = encoder->float_type,
            .source =
                (const char *)encoder->floats + type_bytes(encoder->float_type, done * columns),
            .rows = MIN(chunk->rows - done, matrix_rows - row % matrix_rows),
            .columns = columns,
            .effort = encoder->effort,
            .type = planned->type,
            .blocks = blocks + type_bytes(planned->type, done * columns),
        };
        if (planned->importance != NULL) {
            task.importance = planned->importance + row / matrix_rows * columns;
        }
        const struct factor *factor =
            planned->factors == NULL ? NULL : &planned->factors[row / matrix_rows];
        if ((encoder->given_blocks == NULL && !run_task(worker, &task, factor)) ||
            !measure(encoder, &task, row, measured)) {
            return false;
        }
        done += task.rows;
    }
    return true;
}

const void *chunk_encode(struct chunk_encoder *encoder, const struct planned_tensor *planned,
                         struct tensor_error *measured) {
    const struct chunk *chunk = encoder->chunk;
    bool is_copy = planned->type == chunk->type;
    if (!(is_copy ? check_copy(encoder) : find_floats(encoder))) {
        return NULL;
    }
    measured->largest = encoder->largest;
    if (is_copy) {
        return chunk->data;
    }
    size_t size = type_bytes(planned->type, chunk->rows * chunk->tensor->shape[0]);
    char *blocks = encoder->given_blocks != NULL
                       ? (char *)encoder->given_blocks
                       : worker_scratch(encoder->worker, SLOT_BLOCKS, size);
    return blocks != NULL && encode(encoder, planned, blocks, measured) ? blocks : NULL;
}

void workload_add(struct workload *workload, const struct planned_tensor *tensor) {
    if (tensor->type != tensor_exact_type(tensor->source)) {
        workload->values[tensor->type->id] += tensor_count(tensor->source);
    }
    if (tensor->factors != NULL) {
        workload->feedback_products +=
            (double)tensor_count(tensor->source) * (double)tensor->source->shape[0] / 2;
    }
}

int64_t workload_least_rows(const struct workload *workload) {
    return workload->feedback_products > 0 ? FEEDBACK_TASK_ROWS : 0;
}
