#include "convert/schemes/packed_tensor.h"

#include <inttypes.h>

#include "convert/containers/rearranged.h"
#include "convert/schemes/repack.h"

#define SCATTERED_COLUMN_LIMIT (1 << 20)

static const struct encoding packed_encoding = {
    .name = "packed",
    .needs = packed_needs,
    .decode = packed_decode,
    .copy_blocks = repack_blocks,
};

const struct packed *packed_of(const struct stored *stored) {
    return stored->encoding == &packed_encoding ? stored->details : NULL;
}

static bool fail_misfit(struct context *context, const struct packed *packed,
                        const struct stored *part) {
    return fail(context->error, FAULT_INPUT,
                "tensor %s is %s, which does not fit %" PRId64 " by %" PRId64
                " weights with %" PRId64 " scales a row",
                part->name, shape_text(context->arena, part), packed->rows, packed->columns,
                packed->groups);
}

static bool check_parts(struct context *context, struct packed *packed) {
    const int64_t group_rows = packed_group_row(packed, packed->rows - 1) + 1;
    // A row of codes is padded to a whole word or a whole group.
    const int64_t slack_bits = 32 + packed->group_columns * packed->codes.bits;
    if (packed->elements == NULL &&
        !fields_fit(&packed->codes, packed->rows, packed->columns, slack_bits)) {
        return fail_misfit(context, packed, packed->codes.array);
    }
    const struct dtype *scale_type = element_dtype(packed->scales);
    if ((packed->scales_are_transposed && array_dtype(packed->scales) == NULL) ||
        (scale_type != NULL && scale_type->kind != DTYPE_IS_FLOAT &&
         scale_type->kind != DTYPE_IS_FP8)) {
        return fail(context->error, FAULT_INPUT, "tensor %s is not an array of floats",
                    packed->scales->name);
    }
    const struct stored *grids[] = {packed->scales, packed->zero_values, packed->shifts};
    for (size_t index = 0; index < COUNT_OF(grids); index++) {
        if (grids[index] != NULL && stored_count(grids[index]) != group_rows * packed->groups) {
            return fail_misfit(context, packed, grids[index]);
        }
    }
    return packed->zero_fields.array == NULL ||
           fields_fit(&packed->zero_fields, group_rows, packed->groups, 32) ||
           fail_misfit(context, packed, packed->zero_fields.array);
}

struct stored *packed_new(struct context *context, struct stored place, struct packed packed) {
    if (!shape_is_sane(place.rank, place.shape) || stored_count(&place) == 0 ||
        packed.group_columns < 1 || packed.groups > packed.columns) {
        error_set(context->error, FAULT_INPUT, "tensor %s has no valid shape or group size",
                  place.name);
        return NULL;
    }
    packed.group_columns = MIN(packed.group_columns, ELEMENT_LIMIT);
    packed.group_rows = packed.group_rows == 0 ? 1 : packed.group_rows;
    packed.matrix_rows = packed.matrix_rows == 0 ? packed.rows : packed.matrix_rows;
    packed.factor = packed.factor == 0 ? 1 : packed.factor;
    if (packed.group_of_column == NULL) {
        packed.groups = divide_up(packed.columns, packed.group_columns);
    }
    place.type = NULL;
    if (!check_parts(context, &packed) ||
        (packed.shifts == NULL &&
         !repack_choose_type(context, &packed, place.shape[place.rank - 1], &place.type))) {
        return NULL;
    }
    const struct stored *data = packed.elements != NULL ? packed.elements : packed.codes.array;
    place.bytes = data->bytes;
    place.offset = data->offset;
    place.encoding = &packed_encoding;
    place.details = arena_copy(context->arena, &packed, sizeof packed);
    return arena_copy(context->arena, &place, sizeof place);
}

static bool assign_groups(struct context *context, const struct stored *indices,
                          const float *numbers, struct packed *packed) {
    int64_t size = 0;
    while (size < packed->columns && numbers[size] == 0) {
        size++;
    }
    bool is_regular = size > 0 && divide_up(packed->columns, size) == packed->groups;
    bool is_unset = true; // compressed-tensors leaves a table that it does not use at -1
    bool is_valid = packed->groups <= SCATTERED_GROUP_LIMIT;
    for (int64_t column = 0; column < packed->columns; column++) {
        is_regular = is_regular && (int64_t)numbers[column] == column / size;
        is_unset = is_unset && numbers[column] == -1;
        is_valid = is_valid && numbers[column] >= 0 && numbers[column] < (float)packed->groups;
    }
    if (is_regular || is_unset) {
        packed->group_columns = is_regular ? size : packed->group_columns;
        return true;
    }
    if (!is_valid) {
        return fail(context->error, FAULT_INPUT,
                    "tensor %s names groups outside the layer's %" PRId64
                    ", or there are more than the limit of %d",
                    indices->name, packed->groups, SCATTERED_GROUP_LIMIT);
    }
    uint16_t *table = arena_new(context->arena, uint16_t, packed->columns);
    for (int64_t column = 0; column < packed->columns; column++) {
        table[column] = (uint16_t)numbers[column];
    }
    packed->group_of_column = table;
    return true;
}

bool packed_read_groups(struct context *context, const struct stored *indices,
                        struct packed *packed) {
    if (!array_is(indices, DTYPE_I32) || stored_count(indices) != packed->columns ||
        packed->columns == 0) {
        return fail_misfit(context, packed, indices);
    }
    if (packed->columns > SCATTERED_COLUMN_LIMIT) {
        return fail(context->error, FAULT_INPUT, "tensor %s has more columns than the limit of %d",
                    indices->name, SCATTERED_COLUMN_LIMIT);
    }
    struct arena *scratch = arena_create_scratch(context->arena);
    float *numbers = arena_new(scratch, float, packed->columns);
    const bool is_read = stored_read(indices, 0, packed->columns, numbers, context->error) &&
                         assign_groups(context, indices, numbers, packed);
    arena_destroy(scratch);
    return is_read;
}
