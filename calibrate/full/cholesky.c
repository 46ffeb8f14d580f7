#include "calibrate/full/cholesky.h"

#include <math.h>

#include "core/support/numbers.h"

#define BLOCK 128
// Rows that are multiplied by one block at a time.
#define PANEL_ROWS 16384

struct cholesky cholesky_new(struct arena *arena, struct algebra *algebra, int64_t size) {
    return (struct cholesky){
        .algebra = algebra,
        .lower = matrix_new(arena, algebra, size, size),
        .inverses = matrix_new(arena, algebra, 2 * (int64_t)round_up(size, BLOCK), BLOCK),
        .panel = matrix_new(arena, algebra, MAX(size, (int64_t)PANEL_ROWS), BLOCK),
        .block = arena_new(arena, double, 3 * BLOCK * BLOCK),
    };
}

int64_t cholesky_row_end(const struct cholesky *cholesky, int64_t row) {
    return MIN((int64_t)round_up(row + 1, BLOCK), cholesky->lower.columns);
}

static double dot(const double *left, const double *right, int64_t count) {
    double sums[4] = {0};
    for (int64_t index = 0; index < count; index++) {
        sums[index % 4] += left[index] * right[index];
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
}

// Turns the lower triangle of `values` into its factor, and gives that factor's inverse,
// transposed.
static bool factor_block(float *values, int64_t size, double *lower, double *inverse) {
    for (int64_t row = 0; row < size; row++) {
        double *own = lower + row * size;
        for (int64_t column = 0; column <= row; column++) {
            const double *other = lower + column * size;
            double rest = values[row * size + column] - dot(own, other, column);
            own[column] = column < row ? rest / other[column] : sqrt(rest);
        }
        if (!(own[row] > 0 && isfinite(own[row]))) {
            return false;
        }
        for (int64_t column = 0; column < size; column++) {
            values[row * size + column] = column <= row ? (float)own[column] : 0;
            double *solved = inverse + column * size;
            double rest = (row == column) - dot(own + column, solved + column, row - column);
            solved[row] = column <= row ? rest / own[row] : 0;
        }
    }
    return true;
}

static struct matrix inverse_at(const struct cholesky *cholesky, int64_t first, bool transposed) {
    int64_t size = MIN(cholesky->lower.rows - first, (int64_t)BLOCK);
    return matrix_shaped(matrix_rows(cholesky->inverses, 2 * first + transposed * BLOCK, 0), size,
                         size);
}

static bool factor_diagonal(const struct cholesky *cholesky, int64_t first, int64_t size) {
    struct algebra *algebra = cholesky->algebra;
    double *inverse = cholesky->block + BLOCK * BLOCK;
    float *values = (float *)(inverse + BLOCK * BLOCK);
    struct matrix block = matrix_columns(matrix_rows(cholesky->lower, first, size), first, size);
    matrix_read(algebra, block, values);
    if (!factor_block(values, size, cholesky->block, inverse)) {
        return false;
    }
    matrix_write(algebra, block, values);
    for (int64_t index = 0; index < size * size; index++) {
        values[index] = (float)inverse[index];
    }
    matrix_write(algebra, inverse_at(cholesky, first, true), values);
    matrix_transpose(algebra, inverse_at(cholesky, first, false),
                     inverse_at(cholesky, first, true));
    return true;
}

// Replaces `rows` with their product with the transpose of `block`.
static void multiply_in_place(const struct cholesky *cholesky, struct matrix rows,
                              struct matrix block) {
    for (int64_t first = 0; first < rows.rows; first += PANEL_ROWS) {
        struct matrix some = matrix_rows(rows, first, MIN(rows.rows - first, (int64_t)PANEL_ROWS));
        struct matrix copy = matrix_shaped(cholesky->panel, some.rows, some.columns);
        matrix_update(cholesky->algebra, copy, UPDATE_SET, some);
        matrix_multiply(cholesky->algebra, some, UPDATE_SET, copy, block);
    }
}

bool cholesky_factor(const struct cholesky *cholesky) {
    int64_t count = cholesky->lower.rows;
    for (int64_t first = 0; first < count; first += BLOCK) {
        int64_t size = MIN(count - first, (int64_t)BLOCK);
        struct matrix below = matrix_rows(cholesky->lower, first, count - first);
        struct matrix done = matrix_columns(below, 0, first);
        struct matrix panel = matrix_columns(below, first, size);
        matrix_multiply(cholesky->algebra, panel, UPDATE_SUBTRACT, done,
                        matrix_rows(done, 0, size));
        if (!factor_diagonal(cholesky, first, size)) {
            return false;
        }
        multiply_in_place(cholesky, matrix_rows(panel, size, panel.rows - size),
                          inverse_at(cholesky, first, false));
    }
    return true;
}

void cholesky_solve(const struct cholesky *cholesky, struct matrix rows) {
    struct algebra *algebra = cholesky->algebra;
    int64_t count = cholesky->lower.rows;
    for (int64_t first = 0; first < count; first += BLOCK) {
        int64_t size = MIN(count - first, (int64_t)BLOCK);
        struct matrix unknown = matrix_columns(rows, first, size);
        matrix_multiply(algebra, unknown, UPDATE_SUBTRACT, matrix_columns(rows, 0, first),
                        matrix_columns(matrix_rows(cholesky->lower, first, size), 0, first));
        multiply_in_place(cholesky, unknown, inverse_at(cholesky, first, false));
    }
    for (int64_t first = (count - 1) / BLOCK * BLOCK; first >= 0; first -= BLOCK) {
        int64_t size = MIN(count - first, (int64_t)BLOCK);
        int64_t later = count - first - size;
        struct matrix unknown = matrix_columns(rows, first, size);
        struct matrix above = matrix_shaped(cholesky->panel, size, later);
        matrix_transpose(
            algebra, above,
            matrix_columns(matrix_rows(cholesky->lower, first + size, later), first, size));
        matrix_multiply(algebra, unknown, UPDATE_SUBTRACT,
                        matrix_columns(rows, first + size, later), above);
        multiply_in_place(cholesky, unknown, inverse_at(cholesky, first, true));
    }
}
