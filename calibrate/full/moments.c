#include "calibrate/full/moments.h"

#include <string.h>

#include "core/support/numbers.h"

// The lower triangle is summed in this many strips of rows, or in strips of the least height.
#define STRIPS 12
#define LEAST_STRIP_ROWS 256
// A thread sums the squares of this many columns at a time.
#define SQUARED_COLUMNS 256

uint64_t moments_bytes(struct moments_shape shape, bool is_on_gpu) {
    uint64_t width = shape.columns * (1 + shape.has_drift) + shape.residual_rows;
    uint64_t sums = shape.has_drift * shape.columns + shape.residual_rows;
    return (sums * shape.columns + (2 * shape.batch_vectors + MOST_HELD_VECTORS) * width) *
               sizeof(float) +
           shape.has_hessian * triangle_bytes(shape.columns, is_on_gpu);
}

static struct vectors vectors_new(struct arena *arena, const struct moments *moments,
                                  int64_t count) {
    struct moments_shape shape = moments->shape;
    return (struct vectors){
        matrix_new(arena, moments->algebra, count, shape.columns),
        matrix_new(arena, moments->algebra, count, shape.has_drift ? shape.columns : 0),
        matrix_new(arena, moments->algebra, count, shape.residual_rows),
    };
}

struct moments *moments_new(struct arena *arena, struct algebra *algebra,
                            struct moments_shape shape) {
    struct moments *moments = arena_new(arena, struct moments, 1);
    int64_t columns = shape.columns;
    *moments = (struct moments){
        .algebra = algebra,
        .shape = shape,
        .squares = arena_new(arena, double, columns),
        .all_squares = arena_new(arena, double, columns),
        .hessian = matrix_new(arena, algebra, shape.has_hessian ? columns : 0, columns),
        .drift = matrix_new(arena, algebra, shape.has_drift ? columns : 0, columns),
        .residual = matrix_new(arena, algebra, shape.residual_rows, columns),
    };
    moments->held = vectors_new(arena, moments, MOST_HELD_VECTORS);
    moments->batch = vectors_new(arena, moments, shape.batch_vectors);
    moments->transposed = vectors_new(arena, moments, shape.batch_vectors);
    return moments;
}

void moments_clear(struct moments *moments) {
    moments->count = moments->held_count = moments->batch_count = moments->all_count = 0;
    memset(moments->all_squares, 0, moments->shape.columns * sizeof *moments->squares);
    memset(moments->squares, 0, moments->shape.columns * sizeof *moments->squares);
}

static void add_squares(struct algebra *algebra, struct matrix batch, double *squares) {
    const float *values = matrix_map(algebra, batch, MIRROR_WORK, true);
    if (values == NULL) {
        return;
    }
#pragma omp parallel for
    for (int64_t first = 0; first < batch.columns; first += SQUARED_COLUMNS) {
        int64_t end = MIN(first + SQUARED_COLUMNS, batch.columns);
        for (int64_t row = 0; row < batch.rows; row++) {
            const float *vector = values + row * batch.columns;
#pragma omp simd
            for (int64_t column = first; column < end; column++) {
                squares[column] += (double)vector[column] * vector[column];
            }
        }
    }
}

// The batch's rows of one kind, as columns.
static struct matrix transposed(const struct moments *moments, struct matrix batch,
                                struct matrix room) {
    struct matrix result = matrix_shaped(room, batch.columns, moments->batch_count);
    matrix_transpose(moments->algebra, result, matrix_rows(batch, 0, moments->batch_count));
    return result;
}

static void add_products(struct moments *moments) {
    struct algebra *algebra = moments->algebra;
    const struct vectors *batch = &moments->batch;
    enum update update = moments->count == 0 ? UPDATE_SET : UPDATE_ADD;
    struct matrix inputs = transposed(moments, batch->inputs, moments->transposed.inputs);
    int64_t strip = (int64_t)round_up(inputs.rows / STRIPS + 1, LEAST_STRIP_ROWS);
    for (int64_t first = 0; first < inputs.rows; first += strip) {
        int64_t end = MIN(first + strip, inputs.rows);
        matrix_multiply(
            algebra, matrix_columns(matrix_rows(moments->hessian, first, end - first), 0, end),
            update, matrix_rows(inputs, first, end - first), matrix_rows(inputs, 0, end));
    }
    matrix_multiply(algebra, moments->drift, update, inputs,
                    transposed(moments, batch->drifts, moments->transposed.drifts));
    matrix_multiply(algebra, moments->residual, update,
                    transposed(moments, batch->residuals, moments->transposed.residuals), inputs);
}

static void sum_batch(struct moments *moments) {
    if (!moments->shape.has_hessian) {
        add_squares(moments->algebra, matrix_rows(moments->batch.inputs, 0, moments->batch_count),
                    moments->squares);
    } else if (moments->batch_count > 0) {
        add_products(moments);
    }
    moments->count += moments->batch_count;
    moments->batch_count = 0;
}

static void put_difference(struct algebra *algebra, struct matrix target, struct matrix source,
                           struct matrix quantized, int64_t first) {
    matrix_update(algebra, target, UPDATE_SET, matrix_rows(source, first, target.rows));
    matrix_update(algebra, target, UPDATE_SUBTRACT, matrix_rows(quantized, first, target.rows));
}

void moments_add(struct moments *moments, struct vectors quantized, struct vectors source,
                 int64_t most_held) {
    struct algebra *algebra = moments->algebra;
    bool is_held = most_held > 0;
    int64_t first = 0;
    if (is_held) {
        add_squares(algebra, quantized.inputs, moments->all_squares);
        moments->all_count += quantized.inputs.rows;
        first = MAX(quantized.inputs.rows, most_held) - most_held;
    }
    const struct vectors *target = is_held ? &moments->held : &moments->batch;
    int64_t *filled = is_held ? &moments->held_count : &moments->batch_count;
    while (first < quantized.inputs.rows && *filled < target->inputs.rows) {
        int64_t count = MIN(quantized.inputs.rows - first, target->inputs.rows - *filled);
        matrix_update(algebra, matrix_rows(target->inputs, *filled, count), UPDATE_SET,
                      matrix_rows(quantized.inputs, first, count));
        put_difference(algebra, matrix_rows(target->drifts, *filled, count), source.inputs,
                       quantized.inputs, first);
        put_difference(algebra, matrix_rows(target->residuals, *filled, count), source.residuals,
                       quantized.residuals, first);
        first += count;
        *filled += count;
        if (moments->batch_count == moments->shape.batch_vectors) {
            sum_batch(moments);
        }
    }
}

bool moments_finish(struct moments *moments, struct error *error) {
    sum_batch(moments);
    int64_t columns = moments->shape.columns;
    moments->host_copy = moments->shape.has_hessian && moments->count > 0
                             ? matrix_map(moments->algebra, moments->hessian, MIRROR_HESSIAN, true)
                             : NULL;
    for (int64_t column = 0; moments->host_copy != NULL && column < columns; column++) {
        moments->squares[column] = moments->host_copy[column * columns + column];
    }
    for (int64_t column = 0; column < columns; column++) {
        moments->all_squares[column] += moments->squares[column];
    }
    moments->all_count += moments->count;
    return algebra_check(moments->algebra, error);
}
