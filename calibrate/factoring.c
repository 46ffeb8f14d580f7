// With the columns in reverse order of rounding, H = L D L' with ones on L's diagonal, and a row's
// loss e H e' is the sum over columns of D times the square of (e L). So each column should cancel
// what the columns rounded before it contribute: L holds the shares, and D the pivots. This is
// GPTQ's rounding, in the form that needs no inverse.
#include "calibrate/factoring.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/backends/device.h"
#include "core/backends/sweep.h"
#include "core/system/system.h"

#define LEAST_SHRINKAGE 0.1
// Of the mean diagonal: added to it, for the columns that the text left silent.
#define DAMPING 1e-4

double shrinkage_for(int64_t tokens, int64_t columns) {
    return fmax(LEAST_SHRINKAGE, (double)columns / (double)(columns + 2 * tokens));
}

uint64_t factoring_bytes(int64_t columns) {
    return (uint64_t)columns * columns * sizeof(float);
}

static int compare_columns(const void *left, const void *right, void *squares) {
    int32_t a = *(const int32_t *)left;
    int32_t b = *(const int32_t *)right;
    double difference = ((double *)squares)[b] - ((double *)squares)[a];
    return difference != 0 ? (difference > 0) - (difference < 0) : a - b;
}

// The root of each damped diagonal entry, in reverse order.
static void find_sizes(const struct moments *moments, int64_t columns, const int32_t *order,
                       double *sizes) {
    double total = 0;
    for (int64_t column = 0; column < columns; column++) {
        total += moments->squares[column];
    }
    for (int64_t a = 0; a < columns; a++) {
        sizes[a] =
            sqrt(moments->squares[order[columns - 1 - a]] + DAMPING * total / (double)columns);
    }
}

// Scaled to ones on the diagonal, single precision is enough however the columns' sizes differ.
static void fill_correlations(const struct moments *moments, int64_t columns, const int32_t *order,
                              const double *sizes, float *lower) {
    double kept = 1 - shrinkage_for(moments->tokens, columns);
#pragma omp parallel for schedule(dynamic, 16)
    for (int64_t b = 0; b < columns; b++) {
        int64_t first = order[columns - 1 - b];
        lower[b * columns + b] = 1;
        for (int64_t a = b + 1; a < columns; a++) {
            int64_t second = order[columns - 1 - a];
            float sum =
                moments
                    ->hessian[first < second ? first * columns + second : second * columns + first];
            lower[b * columns + a] = (float)(kept * sum / (sizes[a] * sizes[b]));
        }
    }
}

static void write_shares(const float *lower, int64_t columns, const double *sizes,
                         uint16_t *shares) {
#pragma omp parallel for schedule(dynamic)
    for (int64_t panel = 0; panel < columns / FACTOR_PANEL; panel++) {
        int64_t start = panel * FACTOR_PANEL;
        for (int64_t j = 0; j < start + FACTOR_PANEL; j++) {
            float row[FACTOR_PANEL];
            for (int64_t k = start; k < start + FACTOR_PANEL; k++) {
                int64_t a = columns - 1 - j;
                int64_t b = columns - 1 - k;
                row[k - start] = j >= k ? 0
                                        : (float)(lower[b * columns + a] * sizes[a] /
                                                  (lower[b * columns + b] * sizes[b]));
            }
            cpu_encode(&(struct encode_task){
                type_of(TYPE_F32), row, 1, FACTOR_PANEL, NULL, EFFORT_DEFAULT, type_of(TYPE_BF16),
                shares + factor_panel_start(panel) + j * FACTOR_PANEL});
        }
    }
}

bool factor_hessian(struct arena *like, const struct blas *blas, const struct moments *moments,
                    int64_t columns, int32_t *order) {
    for (int32_t column = 0; column < columns; column++) {
        order[column] = column;
    }
    system_sort(order, columns, sizeof *order, compare_columns, moments->squares);
    struct arena *scratch = arena_create_scratch(like);
    double *sizes = arena_new(scratch, double, columns);
    float *lower = arena_new(scratch, float, (size_t)columns *columns);
    find_sizes(moments, columns, order, sizes);
    fill_correlations(moments, columns, order, sizes, lower);
    bool ok = blas_cholesky(blas, lower, (int)columns);
    for (int64_t b = 0; ok && b < columns; b++) {
        moments->pivots[columns - 1 - b] = (float)pow(lower[b * columns + b] * sizes[b], 2);
        ok = isfinite(moments->pivots[columns - 1 - b]);
    }
    if (ok) {
        write_shares(lower, columns, sizes, (uint16_t *)moments->hessian);
    }
    arena_destroy(scratch);
    return ok;
}

static bool add_factored_losses(struct context *context, const struct blas *blas,
                                const struct input *input, int64_t matrix, const float *errors,
                                int64_t rows, double *losses) {
    const struct factor *factor = &input->factors[matrix];
    int64_t columns = input->columns;
    float *ordered = arena_new(context->arena, float, (size_t)rows *columns);
    uint16_t *shares = arena_new(context->arena, uint16_t, columns * FACTOR_PANEL);
    float *wide = arena_new(context->arena, float, (size_t)columns *FACTOR_PANEL);
    float *fed = arena_new(context->arena, float, (size_t)rows *FACTOR_PANEL);
    for (int64_t start = 0; start < rows * columns; start += columns) {
        for (int64_t k = 0; k < columns; k++) {
            ordered[start + k] = errors[start + factor->order[k]];
        }
    }
    for (int64_t start = 0; start < columns; start += FACTOR_PANEL) {
        int64_t depth = start + FACTOR_PANEL;
        if (!factor_read(factor, start / FACTOR_PANEL, depth / FACTOR_PANEL, shares,
                         context->error)) {
            return false;
        }
        cpu_decode(&(struct decode_task){type_of(TYPE_BF16), shares, depth * FACTOR_PANEL, wide});
        blas_multiply(blas, fed, FACTOR_PANEL, (int)rows, (int)depth, wide, ordered, (int)columns);
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t k = 0; k < FACTOR_PANEL; k++) {
                double left = ordered[row * columns + start + k] + fed[row * FACTOR_PANEL + k];
                losses[row] += input->matrices[matrix].pivots[start + k] * left * left;
            }
        }
    }
    return true;
}

bool add_losses(struct context *context, const struct blas *blas, const struct input *input,
                int64_t matrix, const float *errors, int64_t rows, double *losses) {
    if (input->factors[matrix].order != NULL) {
        return add_factored_losses(context, blas, input, matrix, errors, rows, losses);
    }
    for (int64_t row = 0; row < rows; row++, errors += input->columns) {
        for (int64_t column = 0; column < input->columns; column++) {
            losses[row] +=
                input->matrices[matrix].squares[column] * errors[column] * errors[column];
        }
    }
    return true;
}
