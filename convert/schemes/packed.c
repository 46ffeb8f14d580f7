#include "convert/schemes/packed.h"

#include <inttypes.h>

#include "convert/containers/rearranged.h"
#include "convert/schemes/repack.h"

#define SCATTERED_COLUMN_LIMIT (1 << 20)

const float e2m1_values[16] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6, 0, -0.5F, -1, -1.5F, -2, -3, -4, -6};

static int64_t group_row_of(const struct packed *packed, int64_t row) {
    if (packed->group_rows == 1) {
        return row;
    }
    return row / packed->matrix_rows * divide_up(packed->matrix_rows, packed->group_rows) +
           row % packed->matrix_rows / packed->group_rows;
}

// The groups that a box of elements touches.
static struct box groups_of(const struct packed *packed, struct box box) {
    struct box groups = {.row = group_row_of(packed, box.row), .columns = packed->groups};
    groups.rows = group_row_of(packed, box.row + box.rows - 1) - groups.row + 1;
    if (packed->group_of_column == NULL) {
        groups.column = box.column / packed->group_columns;
        groups.columns = divide_up(box.column + box.columns, packed->group_columns) - groups.column;
    }
    return groups;
}

static void need_box(const struct stored *matrix, int64_t width, struct box box,
                     struct span_list *list) {
    matrix->encoding->needs(matrix, box.row * width + box.column,
                            (box.rows - 1) * width + box.columns, list);
}

static void need_fields(const struct fields *fields, struct box box, struct span_list *list) {
    if (fields->array != NULL) {
        const struct span span = fields_span(fields, box);
        span_list_add(list, span.bytes, span.offset, span.size);
    }
}

static void packed_needs(const struct stored *stored, int64_t first, int64_t count,
                         struct span_list *list) {
    const struct packed *packed = stored->details;
    const struct box box = box_around(first, count, packed->columns);
    const struct box groups = groups_of(packed, box);
    if (packed->elements != NULL) {
        packed->elements->encoding->needs(packed->elements, first, count, list);
    }
    need_fields(&packed->codes, box, list);
    if (packed->scales_are_transposed) {
        need_box(packed->scales, packed->rows,
                 (struct box){groups.column, groups.columns, groups.row, groups.rows}, list);
    } else {
        need_box(packed->scales, packed->groups, groups, list);
    }
    need_fields(&packed->zero_fields, groups, list);
    if (packed->zero_values != NULL) {
        need_box(packed->zero_values, packed->groups, groups, list);
    }
    if (packed->shifts != NULL) {
        need_box(packed->shifts, packed->groups, groups, list);
    }
}

void packed_row_groups(const struct packed *packed, const struct fetched *fetched, struct box tile,
                       int64_t row, struct row_groups *groups) {
    const struct box box = groups_of(packed, (struct box){row, 1, tile.column, tile.columns});
    const int64_t first = box.row * packed->groups + box.column;
    const struct stored *scales = packed->scales;
    groups->first = box.column;
    groups->count = box.columns;
    if (packed->scales_are_transposed) {
        uint64_t elements[TILE_COLUMNS];
        array_gather(scales, fetched, box.column * packed->rows + row, packed->rows, box.columns,
                     elements);
        dtype_decode(array_dtype(scales), elements, box.columns, groups->scales);
    } else {
        scales->encoding->decode(scales, fetched, first, box.columns, groups->scales);
    }
    if (packed->shifts != NULL) {
        packed->shifts->encoding->decode(packed->shifts, fetched, first, box.columns,
                                         groups->shifts);
    }
    uint8_t fields[1][TILE_COLUMNS];
    if (packed->zero_fields.array != NULL) {
        fields_unpack(&packed->zero_fields, fetched, box, fields);
    } else if (packed->zero_values != NULL) {
        packed->zero_values->encoding->decode(packed->zero_values, fetched, first, box.columns,
                                              groups->zeros);
    }
    for (int64_t index = 0; index < box.columns; index++) {
        const float zero = packed->zero_fields.array != NULL ? (float)fields[0][index]
                           : packed->zero_values != NULL     ? groups->zeros[index]
                                                             : 0;
        groups->zeros[index] = zero + (float)packed->zero;
        groups->scales[index] *= packed->factor;
    }
}

// Scales one row of a tile, whose values start as its codes' own.
static void scale_row(const struct packed *packed, const struct row_groups *groups, struct box tile,
                      float *values) {
    if (packed->group_of_column != NULL) {
        const uint16_t *group = packed->group_of_column + tile.column;
        for (int64_t column = 0; column < tile.columns; column++) {
            values[column] =
                (values[column] - groups->zeros[group[column]]) * groups->scales[group[column]];
        }
        return;
    }
    for (int64_t index = 0, begin = 0; index < groups->count; index++) {
        const int64_t end =
            MIN((groups->first + index + 1) * packed->group_columns - tile.column, tile.columns);
        const float zero = groups->zeros[index];
        const float scale = groups->scales[index];
#pragma omp simd
        for (int64_t column = begin; column < end; column++) {
            values[column] = (values[column] - zero) * scale;
        }
        for (int64_t column = begin; packed->shifts != NULL && column < end; column++) {
            values[column] += groups->shifts[index];
        }
        begin = end;
    }
    for (int64_t column = 0; packed->shift != 0 && column < tile.columns; column++) {
        values[column] += packed->shift;
    }
}

static void packed_decode(const struct stored *stored, const struct fetched *fetched, int64_t first,
                          int64_t count, float *values) {
    const struct packed *packed = stored->details;
    struct tiling tiling = {first, first + count, packed->columns, TILE_ROWS, TILE_COLUMNS, {0}};
    uint8_t codes[TILE_ROWS][TILE_COLUMNS];
    struct row_groups groups;
    for (struct box tile; tiling_next(&tiling, &tile);) {
        if (packed->elements == NULL) {
            fields_unpack(&packed->codes, fetched, tile, codes);
        }
        for (int64_t row = 0; row < tile.rows; row++) {
            const int64_t element = (tile.row + row) * packed->columns + tile.column;
            float *out = values + (element - first);
            if (packed->elements != NULL) {
                packed->elements->encoding->decode(packed->elements, fetched, element, tile.columns,
                                                   out);
            } else if (packed->table != NULL) {
                for (int64_t column = 0; column < tile.columns; column++) {
                    out[column] = packed->table[codes[row][column]];
                }
            } else {
                dtypes[DTYPE_U8].to_floats(codes[row], tile.columns, out);
            }
            packed_row_groups(packed, fetched, tile, tile.row + row, &groups);
            scale_row(packed, &groups, tile, out);
        }
    }
}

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
    const int64_t group_rows = group_row_of(packed, packed->rows - 1) + 1;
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
