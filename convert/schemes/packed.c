#include "convert/schemes/packed.h"

#include "convert/containers/dtype.h"

const float e2m1_values[16] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6, 0, -0.5F, -1, -1.5F, -2, -3, -4, -6};

int64_t packed_group_row(const struct packed *packed, int64_t row) {
    if (packed->group_rows == 1) {
        return row;
    }
    return row / packed->matrix_rows * divide_up(packed->matrix_rows, packed->group_rows) +
           row % packed->matrix_rows / packed->group_rows;
}

// The groups that a box of elements touches.
static struct box groups_of(const struct packed *packed, struct box box) {
    struct box groups = {.row = packed_group_row(packed, box.row), .columns = packed->groups};
    groups.rows = packed_group_row(packed, box.row + box.rows - 1) - groups.row + 1;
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

void packed_needs(const struct stored *stored, int64_t first, int64_t count,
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

void packed_decode(const struct stored *stored, const struct fetched *fetched, int64_t first,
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
