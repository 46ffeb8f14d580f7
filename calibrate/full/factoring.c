// With the columns in reverse order of rounding, H = L D Lᵀ with ones on L's diagonal, and a row's
// loss e H eᵀ is the sum over columns of D times the square of (e L). So each column should cancel
// what the columns rounded before it contribute: L holds the coefficients, and D the pivots. This
// is GPTQ's rounding, in the form that needs no inverse.
//
// H is scaled to ones on its diagonal first, so that single precision is enough however the
// columns' sizes differ.
#include "calibrate/full/factoring.h"

#include <math.h>
#include <omp.h>
#include <string.h>

#include "core/support/numbers.h"

// Of the mean diagonal: added to it, for the columns that the text left silent.
#define DAMPING 1e-4
// Of the way to the least-squares weights. The whole way fits the text better, and other text
// worse.
#define AIM_STEP 0.5F
// Rows of the Hessian that a thread puts together from its triangle at a time.
#define STRIP_ROWS 16
// Refining takes a copy of the Hessian, which each task sends to the GPU whole. For longer rows
// that costs more memory and time than it is worth.
#define MOST_REFINED_COLUMNS 8192

static size_t hessian_count(int64_t columns) {
    return columns <= MOST_REFINED_COLUMNS ? columns * columns : 0;
}

uint64_t factoring_memory(int64_t columns, bool is_on_gpu) {
    return triangle_bytes(columns, is_on_gpu) +
           (factor_coefficient_count(columns) + hessian_count(columns)) * sizeof(uint16_t);
}

struct factoring *factoring_new(struct arena *arena, const struct moments *moments, int threads) {
    int64_t columns = moments->shape.columns;
    size_t count = factor_coefficient_count(columns);
    struct factoring *factoring = arena_new(arena, struct factoring, 1);
    *factoring = (struct factoring){
        .moments = moments,
        .cholesky = cholesky_new(arena, moments->algebra, columns),
        .order = arena_new(arena, int32_t, columns),
        .places = arena_new(arena, int32_t, columns),
        .sizes = arena_new(arena, float, columns),
        .pivots = arena_new(arena, float, columns),
        .coefficients = arena_new(arena, uint16_t, count),
        .strips = arena_new(arena, float, threads *STRIP_ROWS *columns),
    };
    factoring->factor = (struct factor){
        .order = factoring->order,
        .bytes = bytes_from_memory(arena, "calibration", factoring->coefficients,
                                   count * sizeof(uint16_t)),
        .pivots = factoring->pivots,
    };
    if (hessian_count(columns) > 0) {
        factoring->hessian = arena_new(arena, uint16_t, hessian_count(columns));
        factoring->factor.hessian = bytes_from_memory(arena, "calibration", factoring->hessian,
                                                      hessian_count(columns) * sizeof(uint16_t));
    }
    return factoring;
}

// Returns the mean of the Hessian's diagonal.
static double place_columns(struct factoring *factoring) {
    const struct moments *moments = factoring->moments;
    int64_t columns = moments->shape.columns;
    double total = 0;
    for (int64_t column = 0; column < columns; column++) {
        total += moments->squares[column];
    }
    for (int32_t place = 0; place < columns; place++) {
        int32_t column = factoring->order[columns - 1 - place];
        factoring->places[column] = place;
        factoring->sizes[place] =
            (float)sqrt(moments->squares[column] + DAMPING * total / (double)columns);
    }
    return total / (double)columns;
}

// Whole rows of the Hessian, from its lower triangle.
static void read_strip(const float *hessian, int64_t columns, int64_t first, float *strip) {
    for (int64_t row = 0; row < STRIP_ROWS; row++) {
        memcpy(strip + row * columns, hessian + (first + row) * columns,
               (first + row) * sizeof *strip);
    }
    for (int64_t column = first; column < columns; column++) {
        for (int64_t row = 0; row < STRIP_ROWS && first + row <= column; row++) {
            strip[row * columns + column] = hessian[column * columns + first + row];
        }
    }
}

// Puts a row of the Hessian, shrunk and over its mean diagonal, into the factor's panels.
static void store_hessian_row(const struct factoring *factoring, const float *row, int64_t place,
                              double mean) {
    int64_t columns = factoring->moments->shape.columns;
    int64_t j = columns - 1 - place;
    float scale = (float)((1 - factoring->shrinkage) / mean);
    for (int64_t start = 0; start < columns; start += FACTOR_PANEL) {
        float values[FACTOR_PANEL];
        for (int k = 0; k < FACTOR_PANEL; k++) {
            values[k] = scale * row[factoring->order[start] + k];
        }
        if (j >= start && j < start + FACTOR_PANEL) {
            values[j - start] = (float)(pow(factoring->sizes[place], 2) / mean);
        }
        cpu_encode(&(struct encode_task){type_of(TYPE_F32), values, 1, FACTOR_PANEL, NULL,
                                         EFFORT_DEFAULT, type_of(TYPE_BF16),
                                         factoring->hessian + start * columns + j * FACTOR_PANEL});
    }
}

static void fill_correlations(const struct factoring *factoring, double mean, float *lower) {
    int64_t columns = factoring->moments->shape.columns;
    const int32_t *last = factoring->order + columns - 1;
#pragma omp parallel for schedule(dynamic)
    for (int64_t first = 0; first < columns; first += STRIP_ROWS) {
        float *strip = factoring->strips + omp_get_thread_num() * STRIP_ROWS * columns;
        read_strip(factoring->moments->host_copy, columns, first, strip);
        for (int64_t row = 0; row < STRIP_ROWS; row++) {
            int64_t place = factoring->places[first + row];
            float *target = lower + place * columns;
            float scale = (float)(1 - factoring->shrinkage) / factoring->sizes[place];
            for (int64_t other = 0; other < place; other++) {
                target[other] =
                    scale * strip[row * columns + last[-other]] / factoring->sizes[other];
            }
            memset(target + place, 0,
                   (cholesky_row_end(&factoring->cholesky, place) - place) * sizeof *target);
            target[place] = 1;
            if (factoring->hessian != NULL) {
                store_hessian_row(factoring, strip + row * columns, place, mean);
            }
        }
    }
}

static void write_panel(const struct factoring *factoring, const float *lower, int64_t panel) {
    int64_t columns = factoring->moments->shape.columns;
    int64_t start = panel * FACTOR_PANEL;
    float *values = factoring->strips + omp_get_thread_num() * STRIP_ROWS * columns;
    float scales[FACTOR_PANEL];
    for (int64_t k = 0; k < FACTOR_PANEL; k++) {
        int64_t place = columns - 1 - start - k;
        float root = lower[place * columns + place] * factoring->sizes[place];
        factoring->pivots[start + k] = root * root / (float)factoring->moments->count;
        scales[k] = 1 / root;
    }
    for (int64_t first = 0; first < start + FACTOR_PANEL; first += STRIP_ROWS) {
        for (int64_t j = first; j < first + STRIP_ROWS; j++) {
            const float *row = lower + (columns - j) * columns - 1 - start;
            float size = factoring->sizes[columns - 1 - j];
            for (int64_t k = 0; k < FACTOR_PANEL; k++) {
                values[(j - first) * FACTOR_PANEL + k] =
                    j >= start + k ? 0 : row[-k] * size * scales[k];
            }
        }
        cpu_encode(&(struct encode_task){type_of(TYPE_F32), values, 1, STRIP_ROWS * FACTOR_PANEL,
                                         NULL, EFFORT_DEFAULT, type_of(TYPE_BF16),
                                         factoring->coefficients + factor_panel_start(panel) +
                                             first * FACTOR_PANEL});
    }
}

bool factoring_make(struct factoring *factoring, const float *importance, double shrinkage) {
    if (factoring->is_made && factoring->shrinkage == shrinkage) {
        return factoring->is_sound;
    }
    struct algebra *algebra = factoring->moments->algebra;
    struct matrix lower = factoring->cholesky.lower;
    factoring->is_made = true;
    factoring->shrinkage = shrinkage;
    factoring->is_sound = false;
    feedback_order(importance, lower.columns, factoring->order);
    double mean = place_columns(factoring);
    float *values = matrix_map(algebra, lower, MIRROR_WORK, false);
    if (values == NULL) {
        return false;
    }
    fill_correlations(factoring, mean, values);
    matrix_unmap(algebra, lower, values);
    if (!cholesky_factor(&factoring->cholesky) ||
        (values = matrix_map(algebra, lower, MIRROR_WORK, true)) == NULL) {
        return false;
    }
#pragma omp parallel for schedule(dynamic)
    for (int64_t panel = 0; panel < lower.columns / FACTOR_PANEL; panel++) {
        write_panel(factoring, values, panel);
    }
    return factoring->is_sound = true;
}

// Puts each row's columns in the Cholesky factor's order and scale.
static void arrange_rows(const struct factoring *factoring, float *values, int64_t rows) {
    int64_t columns = factoring->moments->shape.columns;
#pragma omp parallel for
    for (int64_t row = 0; row < rows; row++) {
        float *copy = factoring->strips + omp_get_thread_num() * STRIP_ROWS * columns;
        memcpy(copy, values + row * columns, columns * sizeof *copy);
        for (int64_t place = 0; place < columns; place++) {
            values[row * columns + place] =
                copy[factoring->order[columns - 1 - place]] / factoring->sizes[place];
        }
    }
}

// The outputs lack m = W d + r, and the change of W that best makes up for it is (Σ m xᵀ) H⁻¹.
void factoring_aim(const struct factoring *factoring, float *weights, int64_t rows,
                   struct matrix residual, struct matrix work) {
    struct algebra *algebra = factoring->moments->algebra;
    int64_t columns = factoring->moments->shape.columns;
    struct matrix given = matrix_rows(work, 0, rows);
    struct matrix change = matrix_rows(work, rows, rows);
    float *values = matrix_map(algebra, given, MIRROR_WORK, false);
    if (values == NULL) {
        return;
    }
#pragma omp parallel for
    for (int64_t row = 0; row < rows; row++) {
        memcpy(values + row * columns, weights + row * columns, columns * sizeof *values);
    }
    matrix_unmap(algebra, given, values);
    matrix_multiply(algebra, change, UPDATE_SET, given, factoring->moments->drift);
    if (residual.rows > 0) {
        matrix_update(algebra, change, UPDATE_ADD, residual);
    }
    if ((values = matrix_map(algebra, change, MIRROR_WORK, true)) == NULL) {
        return;
    }
    arrange_rows(factoring, values, rows);
    matrix_unmap(algebra, change, values);
    cholesky_solve(&factoring->cholesky, change);
    if ((values = matrix_map(algebra, change, MIRROR_WORK, true)) == NULL) {
        return;
    }
    float step = AIM_STEP;
#pragma omp parallel for
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++) {
            int64_t place = factoring->places[column];
            weights[row * columns + column] +=
                step * values[row * columns + place] / factoring->sizes[place];
        }
    }
}
