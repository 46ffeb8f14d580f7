#include "calibrate/full/search.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/support/numbers.h"

#define MIDDLE_ODDS 4.0
#define LEVEL_RATIO 2.5
#define MOST_LEVEL 5
// Any less, and the rounding of the factorisation's own products would show.
#define LEAST_SHRINKAGE 0.02
#define LEAST_HELD_VECTORS 16
// With this many vectors for each column, feedback at the last level found is safe...
#define AMPLE_VECTORS_PER_COLUMN 8
// ...unless one column has more than this part of the Hessian's trace. That is the mark of an
// attention sink, a token with huge activations, whose Hessian may misguide all other tokens.
#define MOST_COLUMN_PART 0.0625

// Rows that are spread over the matrix, and what they should give on the held-back vectors.
struct trial {
    const struct rounder *rounder;
    const struct rounding *rounding;
    int64_t rows;
    int64_t step;
    float *weights;
    float *lacking;       // [vector][row]: the source's outputs, less those of the unrounded rows
    float *outputs;       // likewise
    struct matrix result; // likewise
};

struct score {
    double loss;
    bool aims;
};

static double shrinkage_at(const struct moments *moments, int32_t level) {
    double odds = MIDDLE_ODDS * pow(LEVEL_RATIO, level) * (double)moments->shape.columns /
                  (double)moments->count;
    return fmax(LEAST_SHRINKAGE, odds / (1 + odds));
}

// Multiplies the held-back vectors of one kind with the trial's number of rows.
static void multiply_held(const struct trial *trial, struct matrix vectors, const float *rows,
                          float *outputs) {
    struct algebra *algebra = trial->rounder->pass->algebra;
    struct matrix given = matrix_rows(trial->rounder->work, 0, trial->rows);
    matrix_write(algebra, given, rows);
    matrix_multiply(algebra, trial->result, UPDATE_SET, matrix_rows(vectors, 0, trial->result.rows),
                    given);
    matrix_read(algebra, trial->result, outputs);
}

static void find_lacking(struct arena *arena, const struct trial *trial) {
    const struct moments *moments = trial->rounder->moments;
    if (moments->shape.has_drift) {
        multiply_held(trial, moments->held.drifts, trial->weights, trial->lacking);
    }
    struct matrix held = matrix_rows(moments->held.residuals, 0, moments->held_count);
    float *residuals = arena_new(arena, float, held.rows *held.columns);
    matrix_read(moments->algebra, held, residuals);
    for (int64_t vector = 0; held.columns > 0 && vector < held.rows; vector++) {
        for (int64_t row = 0; row < trial->rows; row++) {
            trial->lacking[vector * trial->rows + row] +=
                residuals[vector * held.columns + row * trial->step];
        }
    }
}

// The loss of the rounder's blocks from `first` on. A few tokens have huge activations, so this is
// the mean of each token's logarithm.
static double loss_of(const struct trial *trial, int64_t first) {
    const struct rounder *rounder = trial->rounder;
    const struct type *type = planned_of(rounder, trial->rounding)->type;
    int64_t columns = site_columns(rounder->site);
    float *errors = rounder->values;
    cpu_decode(&(struct decode_task){type,
                                     (char *)rounder->blocks + type_bytes(type, first * columns),
                                     trial->rows * columns, errors});
    for (int64_t index = 0; index < trial->rows * columns; index++) {
        errors[index] = trial->weights[index] - errors[index];
    }
    multiply_held(trial, rounder->moments->held.inputs, errors, trial->outputs);
    double total = 0;
    for (int64_t start = 0; start < trial->result.rows * trial->rows; start += trial->rows) {
        double sum = FLT_MIN;
        for (int64_t index = start; index < start + trial->rows; index++) {
            double wrong = trial->outputs[index] + trial->lacking[index];
            sum += wrong * wrong;
        }
        total += log(sum);
    }
    return total / (double)trial->result.rows;
}

static bool make_factor(const struct rounder *rounder, const struct rounding *rounding,
                        int32_t level) {
    return factoring_make(rounder->factoring, importance_of(rounder, rounding),
                          shrinkage_at(rounder->moments, level));
}

static bool try_level(const struct trial *trial, int32_t level, struct score *score,
                      struct error *error) {
    const struct rounder *rounder = trial->rounder;
    const struct moments *moments = rounder->moments;
    *score = (struct score){INFINITY, false};
    if (!make_factor(rounder, trial->rounding, level)) {
        return true;
    }
    int64_t count = trial->rows * moments->shape.columns;
    memcpy(rounder->values, trial->weights, count * sizeof(float));
    if (moments->shape.has_drift) {
        struct matrix residual = moments->residual;
        residual.rows = MIN(residual.rows, trial->rows);
        residual.stride *= trial->step;
        memcpy(rounder->values + count, trial->weights, count * sizeof(float));
        factoring_aim(rounder->factoring, rounder->values + count, trial->rows, residual,
                      rounder->work);
    }
    if (!rounder_encode(rounder, trial->rounding, (1 + moments->shape.has_drift) * trial->rows,
                        &rounder->factoring->factor, error)) {
        return false;
    }
    double plain = loss_of(trial, 0);
    double aimed = moments->shape.has_drift ? loss_of(trial, trial->rows) : INFINITY;
    *score = (struct score){fmin(plain, aimed), aimed < plain};
    return true;
}

// Walks up the levels while that gains, or else down.
static bool climb(const struct trial *trial, int32_t *level, struct score *best,
                  struct error *error) {
    int32_t start = *level;
    for (int direction = 1; direction >= -1 && *level == start; direction -= 2) {
        for (int32_t next = start + direction; abs(next) <= MOST_LEVEL; next += direction) {
            struct score score;
            if (!try_level(trial, next, &score, error)) {
                return false;
            }
            if (!(score.loss < best->loss)) {
                break;
            }
            *best = score;
            *level = next;
        }
    }
    return true;
}

static bool run_trial(struct arena *arena, const struct trial *trial, struct method *method,
                      struct error *error) {
    const struct rounder *rounder = trial->rounder;
    const struct rounding *rounding = trial->rounding;
    if (!rounder_read(rounder, rounding->product, rounding->first_row, trial->rows, trial->step,
                      error)) {
        return false;
    }
    memcpy(trial->weights, rounder->values,
           trial->rows * site_columns(rounder->site) * sizeof(float));
    find_lacking(arena, trial);
    if (!rounder_encode(rounder, rounding, trial->rows, NULL, error)) {
        return false;
    }
    double without = loss_of(trial, 0);
    int32_t *level = &rounding->output->levels[rounder->site->role];
    int32_t last_level = *level;
    struct score best;
    if (!try_level(trial, *level, &best, error) ||
        ((rounding->searches || !(best.loss < without)) && !climb(trial, level, &best, error))) {
        return false;
    }
    method->has_feedback = best.loss < without && make_factor(rounder, rounding, *level);
    method->aims = method->has_feedback && best.aims;
    if (rounder->site->routes == NULL || rounding->searches) {
        note(rounder->pass->listener, NOTE_DETAIL,
             "%s: %s; shrunk by %.2f, feedback leaves %.2f of the error on held-back tokens",
             planned_of(rounder, rounding)->name,
             method->aims           ? "feedback and aim"
             : method->has_feedback ? "feedback"
                                    : "importance alone",
             shrinkage_at(rounder->moments, *level), exp(best.loss - without));
    }
    // Where feedback lost, that is no reason for later matrices to shrink less.
    *level = method->has_feedback ? *level : MAX(*level, last_level);
    return algebra_check(rounder->pass->algebra, error);
}

static bool needs_trial(const struct moments *moments) {
    double trace = 0;
    double largest = 0;
    for (int64_t column = 0; column < moments->shape.columns; column++) {
        trace += moments->squares[column];
        largest = fmax(largest, moments->squares[column]);
    }
    return moments->count < AMPLE_VECTORS_PER_COLUMN * moments->shape.columns ||
           largest > MOST_COLUMN_PART * trace;
}

static bool search_method(const struct rounder *rounder, const struct rounding *rounding,
                          struct method *method, struct error *error) {
    const struct moments *moments = rounder->moments;
    int64_t columns = moments->shape.columns;
    if (moments->host_copy == NULL || moments->held_count < LEAST_HELD_VECTORS ||
        (double)moments->count < HESSIAN_VECTORS_PER_COLUMN * (double)columns ||
        !feedback_serves(planned_of(rounder, rounding)->type, true)) {
        return true;
    }
    int32_t level = rounding->output->levels[rounder->site->role];
    if (!rounding->searches && !needs_trial(moments) && make_factor(rounder, rounding, level)) {
        *method = (struct method){true, moments->shape.has_drift};
        return true;
    }
    struct arena *arena = arena_create_scratch(rounder->pass->arena);
    int64_t rows = MIN(rounding->rows, (int64_t)SEARCH_ROWS);
    struct trial trial = {
        .rounder = rounder,
        .rounding = rounding,
        .rows = rows,
        // An odd step meets every place in a head.
        .step = (rounding->rows / rows - 1) | 1,
        .weights = arena_new(arena, float, rows *columns),
        .lacking = arena_new(arena, float, rows * moments->held_count),
        .outputs = arena_new(arena, float, rows * moments->held_count),
        .result = matrix_new(arena, moments->algebra, moments->held_count, rows),
    };
    bool ok = run_trial(arena, &trial, method, error);
    arena_destroy(arena);
    return ok;
}

bool search_and_write(const struct rounder *rounder, const struct rounding *rounding,
                      struct error *error) {
    const struct tensor *weight = rounder->site->products[rounding->product].weight;
    struct method method = {0};
    return (!pass_encodes(rounding->output, weight) ||
            search_method(rounder, rounding, &method, error)) &&
           rounder_write(rounder, rounding, method, error);
}
