#include "core/backends/runs.h"

#include <string.h>

#define RUN_VALUES 32

const struct type *type_in_runs(const struct type *type) {
    static const struct type f8_runs = {.id = TYPE_F8_E4M3,
                                        .name = "F8_E4M3",
                                        .kind = KIND_QUANTIZED,
                                        .block_values = RUN_VALUES,
                                        .block_bytes = RUN_VALUES};
    return type->id == TYPE_F8_E4M3 ? &f8_runs : type;
}

struct encode_task encode_ragged_end(const struct instruction_set *set,
                                     const struct encode_task *task) {
    struct encode_task whole = *task;
    whole.type = type_in_runs(task->type);
    if (whole.type == task->type) {
        return whole;
    }
    int64_t left = task->rows * task->columns % RUN_VALUES;
    whole.columns = task->rows * task->columns - left;
    whole.rows = 1;
    whole.importance = NULL;
    if (left > 0) {
        float source[RUN_VALUES] = {0};
        uint8_t run[RUN_VALUES];
        memcpy(source, (const uint8_t *)task->source + type_bytes(task->source_type, whole.columns),
               type_bytes(task->source_type, left));
        set->kernels[task->type->id]->encode(&(struct encode_task){
            task->source_type, source, 1, RUN_VALUES, NULL, task->effort, whole.type, run});
        memcpy((uint8_t *)task->blocks + whole.columns, run, (size_t)left);
    }
    return whole;
}

struct decode_task decode_ragged_end(const struct instruction_set *set,
                                     const struct decode_task *task) {
    struct decode_task whole = *task;
    whole.type = type_in_runs(task->type);
    int64_t left = task->count % whole.type->block_values;
    whole.count -= left;
    if (left > 0) {
        uint8_t run[RUN_VALUES] = {0};
        float values[RUN_VALUES];
        memcpy(run, (const uint8_t *)task->blocks + whole.count, (size_t)left);
        set->kernels[task->type->id]->decode(
            &(struct decode_task){whole.type, run, RUN_VALUES, values});
        memcpy(task->values + whole.count, values, (size_t)left * sizeof *values);
    }
    return whole;
}
