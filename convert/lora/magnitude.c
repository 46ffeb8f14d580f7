// DoRA gives each output's weights a trained length: weights * magnitude / |weights|.
//
// Where an output is a row, its length is found as the row is read. Where it is a column, as in an
// embedding and in GPT-2, it depends on the whole matrix, which is read once more while planning.
// Squares are summed in one order, so that no value depends on how the rows are cut.
#include <math.h>

#include "convert/containers/derived.h"
#include "convert/containers/dtype.h"
#include "convert/lora/parts.h"
#include "core/tensors/box.h"

#define RUN_VALUES 4096
#define PLANNED_VALUES ((int64_t)1 << 20)

struct rescaled {
    const struct stored *sum;
    const struct stored *magnitudes;
    const float *column_factors; // NULL if the outputs are rows
};

static float factor_for(float magnitude, double squares) {
    return squares > 0 ? (float)(magnitude / sqrt(squares)) : 0;
}

static double add_squares(double squares, const float *values, int64_t count) {
    for (int64_t index = 0; index < count; index++) {
        squares += (double)values[index] * values[index];
    }
    return squares;
}

static void rescaled_needs(const struct stored *stored, int64_t first, int64_t count,
                           struct span_list *list) {
    const struct rescaled *rescaled = stored->details;
    const int64_t width = rescaled->sum->shape[1];
    const struct box box = box_around(first, count, width);
    rescaled->sum->encoding->needs(rescaled->sum, box.row * width, box.rows * width, list);
    rescaled->magnitudes->encoding->needs(rescaled->magnitudes, box.row, box.rows, list);
}

static double squares_of_row(const struct stored *sum, const struct fetched *fetched, int64_t row) {
    const int64_t width = sum->shape[1];
    float values[RUN_VALUES];
    double squares = 0;
    for (int64_t column = 0; column < width; column += RUN_VALUES) {
        const int64_t run = MIN(width - column, RUN_VALUES);
        sum->encoding->decode(sum, fetched, row * width + column, run, values);
        squares = add_squares(squares, values, run);
    }
    return squares;
}

static void rescaled_decode(const struct stored *stored, const struct fetched *fetched,
                            int64_t first, int64_t count, float *values) {
    const struct rescaled *rescaled = stored->details;
    const int64_t width = rescaled->sum->shape[1];
    rescaled->sum->encoding->decode(rescaled->sum, fetched, first, count, values);
    struct tiling tiling = {first, first + count, width, 1, width, {0}};
    for (struct box tile; tiling_next(&tiling, &tile); values += tile.columns) {
        float magnitude = 0;
        rescaled->magnitudes->encoding->decode(rescaled->magnitudes, fetched, tile.row, 1,
                                               &magnitude);
        const float factor = factor_for(
            magnitude, tile.columns == width ? add_squares(0, values, width)
                                             : squares_of_row(rescaled->sum, fetched, tile.row));
        for (int64_t column = 0; column < tile.columns; column++) {
            values[column] *= factor;
        }
    }
}

static void rescale_columns(const void *user, int64_t first, int64_t count, float *values) {
    const struct rescaled *rescaled = user;
    const int64_t width = rescaled->sum->shape[1];
    struct tiling tiling = {first, first + count, width, 1, width, {0}};
    for (struct box tile; tiling_next(&tiling, &tile); values += tile.columns) {
        for (int64_t column = 0; column < tile.columns; column++) {
            values[column] *= rescaled->column_factors[tile.column + column];
        }
    }
}

static bool find_column_factors(struct context *context, struct rescaled *rescaled) {
    const struct stored *sum = rescaled->sum;
    const int64_t width = sum->shape[1];
    const int64_t step = MAX(PLANNED_VALUES / width, (int64_t)1);
    struct arena *scratch = arena_create_scratch(context->arena);
    double *squares = arena_new(scratch, double, width);
    float *values = arena_new(scratch, float, step *width);
    float *factors = arena_new(context->arena, float, width);
    bool is_read = stored_read(rescaled->magnitudes, 0, width, factors, context->error);
    for (int64_t row = 0; is_read && row < sum->shape[0]; row += step) {
        const int64_t count = MIN(step, sum->shape[0] - row) * width;
        is_read = keep_going(context->listener, context->error) &&
                  stored_read(sum, row * width, count, values, context->error);
        for (int64_t index = 0; index < count; index++) {
            squares[index % width] += (double)values[index] * values[index];
        }
    }
    for (int64_t column = 0; column < width; column++) {
        factors[column] = factor_for(factors[column], squares[column]);
    }
    rescaled->column_factors = factors;
    arena_destroy(scratch);
    return is_read;
}

const struct stored *with_magnitudes(struct context *context, const struct stored *sum,
                                     const struct stored *magnitudes, bool of_columns) {
    static const struct encoding encoding = {"rescaled rows", rescaled_needs, rescaled_decode,
                                             NULL};
    if (stored_count(magnitudes) != sum->shape[of_columns]) {
        error_set(context->error, FAULT_INPUT, "tensor %s is %s, which does not fit weights of %s",
                  magnitudes->name, shape_text(context->arena, magnitudes),
                  shape_text(context->arena, sum));
        return NULL;
    }
    struct rescaled *rescaled = arena_new(context->arena, struct rescaled, 1);
    *rescaled = (struct rescaled){.sum = sum, .magnitudes = magnitudes};
    if (of_columns) {
        return find_column_factors(context, rescaled)
                   ? mapped_new(context->arena, sum, rescale_columns, rescaled)
                   : NULL;
    }
    struct stored *stored = stored_renamed(context->arena, sum, sum->name);
    stored->encoding = &encoding;
    stored->details = rescaled;
    return stored;
}
