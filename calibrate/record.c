#include "calibrate/record.h"

#include <string.h>

#include "quantize/calibration.h"
#include "quantize/signature.h"

static void add_tensor(struct arena *arena, struct record *record, const struct tensor *subject,
                       const char *suffix, enum type_id id, int64_t columns, int64_t rows) {
    struct tensor *tensor = arena_new(arena, struct tensor, 1);
    // A piece of no source: the layout asks only for its type.
    struct stored *stored = arena_new(arena, struct stored, 1);
    *stored = (struct stored){.rank = 1, .shape = {columns * rows}, .type = type_of(id)};
    struct piece piece = {.view = view_of(stored)};
    *tensor = (struct tensor){
        .name = arena_format(arena, "%s%s", subject->name, suffix),
        .rank = 2,
        .shape = {columns, rows, 1, 1},
        .type = stored->type,
        .pieces = arena_copy(arena, &piece, sizeof piece),
        .piece_count = 1,
    };
    map_put(arena, &record->index, text_of(tensor->name), record->plan.tensor_count);
    *arena_push(arena, record->plan.tensors, record->plan.tensor_count) =
        (struct planned_tensor){.source = tensor, .name = tensor->name, .type = tensor->type};
}

static int64_t factors_before(const struct input *input, int64_t end) {
    int64_t count = 0;
    for (int64_t matrix = 0; matrix < end; matrix++) {
        count += input->matrices[matrix].has_factor;
    }
    return count;
}

static void plan_input(struct arena *arena, struct record *record, const struct tensor *tensor,
                       const struct input *input) {
    add_tensor(arena, record, tensor, SUMS_SUFFIX, TYPE_F32, input->columns, input->matrix_count);
    add_tensor(arena, record, tensor, COUNTS_SUFFIX, TYPE_F32, 1, input->matrix_count);
    int64_t count = record->is_plain ? 0 : factors_before(input, input->matrix_count);
    if (count > 0 && input->owner != tensor) {
        metadata_set_string(arena, &record->plan.metadata,
                            arena_format(arena, SHARED_INPUT_PREFIX "%s", tensor->name),
                            input->owner->name);
    } else if (count > 0) {
        add_tensor(arena, record, tensor, MATRICES_SUFFIX, TYPE_I32, count, 1);
        add_tensor(arena, record, tensor, ORDER_SUFFIX, TYPE_I32, input->columns, count);
        add_tensor(arena, record, tensor, FACTOR_SUFFIX, TYPE_BF16,
                   factor_share_count(input->columns), count);
    }
}

static void plan_file(struct arena *arena, struct record *record, const struct inputs *inputs) {
    struct metadata *metadata = &record->plan.metadata;
    record->plan.name = record->is_plain ? "imatrix" : CALIBRATION_TYPE;
    metadata_set_string(arena, metadata, "general.type", record->plan.name);
    if (!record->is_plain) {
        metadata_set_u32(arena, metadata, CALIBRATION_VERSION_KEY, CALIBRATION_VERSION);
    }
    struct text dataset = text_of(record->dataset);
    metadata_set_array(arena, metadata, "imatrix.datasets", VALUE_STRING,
                       arena_copy(arena, &dataset, sizeof dataset), 1);
    metadata_set_u32(arena, metadata, "imatrix.chunk_count", (uint32_t)record->chunk_count);
    metadata_set_u32(arena, metadata, "imatrix.chunk_size", (uint32_t)record->chunk_tokens);
    for (size_t index = 0; index < inputs->model->tensor_count; index++) {
        const struct tensor *tensor = &inputs->model->tensors[index];
        if (inputs->of_tensor[index] != NULL) {
            plan_input(arena, record, tensor, inputs->of_tensor[index]);
        }
        if (!record->is_plain && record->has_costs[index]) {
            add_tensor(arena, record, tensor, COSTS_SUFFIX, TYPE_F32, TYPE_ID_END, 1);
        }
    }
}

// Of one of some equal parts of a tensor.
static uint64_t offset_of(struct arena *arena, const struct record *record,
                          const struct tensor *subject, const char *suffix, int64_t part,
                          size_t part_size) {
    const char *name = arena_format(arena, "%s%s", subject->name, suffix);
    return record->layout.offsets[map_get(&record->index, text_of(name))] + part * part_size;
}

static bool write_part(struct context *context, const struct record *record,
                       const struct tensor *subject, const char *suffix, int64_t part,
                       const void *data, size_t size) {
    uint64_t offset = offset_of(context->arena, record, subject, suffix, part, size);
    return partial_write(record->file, offset, data, size, context->error);
}

static bool write_importance(struct context *context, const struct record *record,
                             const struct tensor *tensor, const struct input *input) {
    float *sums = arena_new(context->arena, float, input->columns);
    for (int64_t matrix = 0; matrix < input->matrix_count; matrix++) {
        float tokens = (float)input->matrices[matrix].tokens;
        for (int64_t column = 0; column < input->columns; column++) {
            sums[column] = (float)input->matrices[matrix].squares[column];
        }
        if (!write_part(context, record, tensor, SUMS_SUFFIX, matrix, sums,
                        input->columns * sizeof *sums) ||
            !write_part(context, record, tensor, COUNTS_SUFFIX, matrix, &tokens, sizeof tokens)) {
            return false;
        }
    }
    return true;
}

bool record_begin(struct context *context, struct record *record, const struct inputs *inputs) {
    plan_file(context->arena, record, inputs);
    if (!signature_record(context, inputs->model, &record->plan.metadata) ||
        !gguf_lay_out(context, &record->plan, record->file->final_path, &(struct layout_options){0},
                      &record->layout)) {
        return false;
    }
    record->file->size = record->layout.size;
    bool ok = partial_empty(record->file, context->error) &&
              partials_reserve(record->file, 1, context->error);
    for (size_t index = 0; ok && index < inputs->model->tensor_count; index++) {
        const struct input *input = inputs->of_tensor[index];
        ok = input == NULL ||
             write_importance(context, record, &inputs->model->tensors[index], input);
    }
    return ok;
}

bool record_factor(struct context *context, const struct record *record, struct input *input,
                   int64_t matrix, const uint16_t *shares) {
    struct factor *factor = &input->factors[matrix];
    int64_t part = factors_before(input, matrix);
    int32_t number = (int32_t)matrix;
    size_t size = factor_share_count(input->columns) * sizeof *shares;
    factor->offset = offset_of(context->arena, record, input->owner, FACTOR_SUFFIX, part, size);
    return write_part(context, record, input->owner, MATRICES_SUFFIX, part, &number,
                      sizeof number) &&
           write_part(context, record, input->owner, ORDER_SUFFIX, part, factor->order,
                      input->columns * sizeof *factor->order) &&
           partial_write(record->file, factor->offset, shares, size, context->error);
}

bool record_costs(struct context *context, const struct record *record, const struct tensor *tensor,
                  const float costs[TYPE_ID_END]) {
    return write_part(context, record, tensor, COSTS_SUFFIX, 0, costs, TYPE_ID_END * sizeof *costs);
}

bool record_finish(const struct record *record, struct error *error) {
    struct text header = record->layout.files[0].header;
    return partial_write(record->file, 0, header.data, header.size, error) &&
           partial_sync(record->file, error);
}
