#include "validate/kernels.h"

#include <string.h>
#include <xxhash.h>

#include "core/backends/cpu/cpu.h"
#include "core/support/numbers.h"
#include "core/support/text.h"
#include "validate/kernel_samples.h"

// No count of blocks here is a multiple of a vector's lanes or of a GPU's group.
static const struct encode_case {
    enum type_id source;
    int rows;
    int columns;
    bool has_importance;
    enum effort only_effort; // EFFORT_END for all
    bool is_on_grid;         // the values are decoded blocks, which encoders treat apart
} encode_cases[] = {
    {TYPE_F32, 11, 7 * SAMPLE_RUN_VALUES, true, EFFORT_END, false},
    {TYPE_BF16, 13, 3 * SAMPLE_RUN_VALUES, false, EFFORT_END, false},
    {TYPE_F16, SAMPLE_KINDS, SAMPLE_RUN_VALUES, false, EFFORT_DEFAULT, false},
    {TYPE_BF16, 1, SAMPLE_RUN_VALUES, true, EFFORT_DEFAULT, false},
    {TYPE_F32, SAMPLE_KINDS, SAMPLE_RUN_VALUES, false, EFFORT_DEFAULT, true},
};
enum {
    MOST_VALUES = 11 * 7 * SAMPLE_RUN_VALUES
};

struct trial {
    struct arena *arena;
    struct queue *queue;
    bool is_reference; // the device is the one that others are compared with
    struct kernel_result *result;
    struct error error;
    float values[MOST_VALUES];
    float source[MOST_VALUES];
    float importance[MOST_VALUES];
    float expected[MOST_VALUES];
    float actual[MOST_VALUES];
};

// `problem` is NULL for a case that passed.
static void record(struct trial *trial, const char *what, const char *problem) {
    struct kernel_result *result = trial->result;
    result->cases++;
    if (problem != NULL && result->failures++ == 0) {
        result->problem = arena_format(trial->arena, "%s: %s", what, problem);
    }
}

static const char *compare_encoding(struct trial *trial, struct encode_task task) {
    const struct type *type = task.type;
    int64_t count = task.rows * task.columns;
    size_t size = type_bytes(type, count);
    task.blocks = memset(trial->actual, 0xA5, size);
    if (!queue_encode(trial->queue, &task, &trial->error)) {
        return trial->error.message;
    }
    trial->result->hash = XXH64(trial->actual, size, trial->result->hash);
    if (!trial->is_reference) {
        task.blocks = trial->expected;
        instruction_set_encode(instruction_set_at(0), &task);
    }
    for (size_t at = 0; !trial->is_reference && at < size; at += type->block_bytes) {
        if (memcmp((char *)trial->expected + at, (char *)trial->actual + at, type->block_bytes) !=
            0) {
            return arena_format(trial->arena, "block %zu differs", at / type->block_bytes);
        }
    }
    if (type->kind == KIND_QUANTIZED && !cpu_blocks_are_finite(type, trial->actual, count)) {
        return "a block is not finite";
    }
    return NULL;
}

// Rounding to the source's type must not carry a value past the encoder's limit.
static float largest_source_value(const struct type *source, const struct type *type) {
    float largest = MIN(source->largest_value, type->largest_value);
    return source->id == TYPE_F32 ? largest : largest * (255.0F / 256.0F);
}

static void move_to_grid(struct trial *trial, int64_t count) {
    const struct type *type = trial->result->type;
    cpu_encode(&(struct encode_task){type_of(TYPE_F32), trial->values, 1, count, NULL,
                                     EFFORT_DEFAULT, type, trial->source});
    cpu_decode(&(struct decode_task){type, trial->source, count, trial->values});
}

static void try_encoding(struct trial *trial, const struct encode_case *row, enum effort effort) {
    const struct type *source = type_of(row->source);
    const struct type *type = trial->result->type;
    uint64_t seed = 7 * (uint64_t)trial->result->cases;
    // Where a block is one value, rows may end anywhere.
    int columns = row->columns - (type->id == TYPE_F8_E4M3 ? 1 : 0);
    int64_t count = row->rows * row->columns;
    float largest = largest_source_value(source, type);
    sample_values(seed, row->is_on_grid ? largest / 2 : largest, count, trial->values);
    if (row->is_on_grid) {
        move_to_grid(trial, count);
    }
    sample_importance(seed, row->columns, trial->importance);
    cpu_encode(&(struct encode_task){type_of(TYPE_F32), trial->values, 1, count, .type = source,
                                     .blocks = trial->source});
    struct encode_task task = {
        source, trial->source, row->rows, columns, row->has_importance ? trial->importance : NULL,
        effort, type,          NULL};
    const char *what =
        arena_format(trial->arena, "encoding %s at the %s effort %s importance", source->name,
                     effort_name(effort), row->has_importance ? "with" : "without");
    record(trial, what, compare_encoding(trial, task));
}

static const char *compare_decoding(struct trial *trial) {
    const struct type *type = trial->result->type;
    sample_bytes(type->id, type_bytes(type, MOST_VALUES), (uint8_t *)trial->source);
    struct decode_task task = {type, trial->source, MOST_VALUES, trial->expected};
    instruction_set_decode(instruction_set_at(0), &task);
    task.values = memset(trial->actual, 0xA5, sizeof trial->actual);
    if (!queue_decode(trial->queue, &task, &trial->error)) {
        return trial->error.message;
    }
    int64_t at = first_different_value(trial->expected, trial->actual, MOST_VALUES);
    return at < 0 ? NULL
                  : arena_format(trial->arena, "value %d is %a, not %a", (int)at, trial->actual[at],
                                 trial->expected[at]);
}

static void try_type(struct trial *trial) {
    for (size_t i = 0; i < COUNT_OF(encode_cases); i++) {
        const struct encode_case *row = &encode_cases[i];
        for (enum effort effort = 0; effort < EFFORT_END; effort++) {
            if (row->only_effort == EFFORT_END || row->only_effort == effort) {
                try_encoding(trial, row, effort);
            }
        }
    }
    record(trial, "decoding random bytes", compare_decoding(trial));
}

static bool try_device(struct context *context, struct trial *trial, struct device *device,
                       const struct type *only_type, struct kernel_report *report) {
    trial->queue = queue_open(device, context->error);
    trial->is_reference =
        equals(device_description(device),
               arena_format(context->arena, "cpu:%s", instruction_set_at(0)->name));
    bool ok = trial->queue != NULL;
    for (uint32_t id = 0; ok && id < TYPE_ID_END; id++) {
        const struct type *type = type_of(id);
        if (type == NULL || !type_has_kernel(type) || (only_type != NULL && type != only_type)) {
            continue;
        }
        trial->result = arena_push(context->arena, report->results, report->result_count);
        *trial->result = (struct kernel_result){.device = device_description(device), .type = type};
        try_type(trial);
        report->failed_count += trial->result->failures > 0;
        ok = keep_going(context->listener, context->error);
    }
    queue_close(trial->queue);
    return ok;
}

bool validate_kernels(struct context *context, const char *device_name, const struct type *type,
                      struct kernel_report *report) {
    *report = (struct kernel_report){0};
    const char **names = &device_name;
    size_t name_count = device_name != NULL ? 1 : device_list(context, &names);
    struct trial *trial = arena_new(context->arena, struct trial, 1);
    trial->arena = context->arena;
    for (size_t i = 0; i < name_count; i++) {
        struct device *device = device_open(context, names[i], NULL);
        if (device == NULL || !try_device(context, trial, device, type, report)) {
            return false;
        }
    }
    return true;
}
