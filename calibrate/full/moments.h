// What calibration learns of the vectors that one matrix meets.
//
// Write x for such a vector in the model that is being quantized. Where the source model runs
// beside it, d is the source's vector less x, and r is the same difference in the residual stream
// to which the matrix's output is added. Some vectors are held back from the sums, to judge on.
#pragma once

#include "calibrate/full/matrix.h"

#define MOST_HELD_VECTORS 1024

// A row for each vector. The last two are absent unless the moments have their sums.
struct vectors {
    struct matrix inputs;    // x
    struct matrix drifts;    // d
    struct matrix residuals; // r
};

struct moments_shape {
    int64_t columns;
    bool has_hessian; // rather than its diagonal alone
    bool has_drift;
    int64_t residual_rows; // or 0
    int64_t batch_vectors; // that are summed at a time
};

struct moments {
    struct algebra *algebra;
    struct moments_shape shape;
    int64_t count;          // of vectors in the sums
    double *squares;        // [columns]: the sum of x², after `moments_finish`
    struct matrix hessian;  // the sum of x xᵀ; only its lower triangle
    const float *host_copy; // of that, after `moments_finish`
    struct matrix drift;    // the sum of x dᵀ
    struct matrix residual; // the sum of r xᵀ

    struct vectors held;
    int64_t held_count;
    // Importance is too simple to overfit, so it also takes in what is held back.
    double *all_squares;
    int64_t all_count;
    struct vectors batch; // not yet in the sums
    int64_t batch_count;
    struct vectors transposed;
};

// Of a square matrix whose lower triangle alone is used. On the host, the rest takes no pages.
static inline uint64_t triangle_bytes(int64_t size, bool is_on_gpu) {
    return (uint64_t)size * (is_on_gpu ? size : size * 3 / 5 + 1024) * sizeof(float);
}

// About what `moments_new` takes.
uint64_t moments_bytes(struct moments_shape shape, bool is_on_gpu);
struct moments *moments_new(struct arena *arena, struct algebra *algebra,
                            struct moments_shape shape);
void moments_clear(struct moments *moments);

// Adds vectors to the sums; or, if `most_held` is not 0, holds back the last ones, as far as there
// is room. `source` has the source's vectors. The `drifts` of both play no part.
void moments_add(struct moments *moments, struct vectors quantized, struct vectors source,
                 int64_t most_held);

// False if the engine failed. The host's copy lasts until other moments are finished.
bool moments_finish(struct moments *moments, struct error *error);
