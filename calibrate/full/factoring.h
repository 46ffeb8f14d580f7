// From a Hessian to the factor that error feedback reads, and to the aim of a row.
#pragma once

#include "calibrate/full/cholesky.h"
#include "calibrate/full/moments.h"
#include "core/backends/feedback_order.h"

struct factoring {
    const struct moments *moments;
    struct cholesky cholesky;
    struct factor factor; // valid after `factoring_make` succeeds

    bool is_made; // for this shrinkage; clear it when the moments change
    double shrinkage;
    bool is_sound;

    int32_t *order;
    int32_t *places; // by column: its row in the Cholesky factor
    float *sizes;    // by those rows: the root of the Hessian's diagonal
    float *pivots;
    uint16_t *coefficients;
    uint16_t *hessian; // the factor's; NULL if the rows are too long to refine
    float *strips;     // for each thread
};

// About what `factoring_new` takes.
uint64_t factoring_memory(int64_t columns, bool is_on_gpu);
struct factoring *factoring_new(struct arena *arena, const struct moments *moments, int threads);

// Factors the Hessian, moved toward its own diagonal by `shrinkage`.
// False if that is not positive definite, or if the engine failed.
bool factoring_make(struct factoring *factoring, const float *importance, double shrinkage);

// Moves rows of weights toward those that would give the source's outputs from the quantized
// model's inputs. `residual` has the moments' rows for them, if there are any, and `work` has room
// for twice the rows.
void factoring_aim(const struct factoring *factoring, float *weights, int64_t rows,
                   struct matrix residual, struct matrix work);
