// Gathers the second moments of what each matrix is multiplied with.
#pragma once

#include "calibrate/blas.h"
#include "calibrate/runtime/runtime.h"
#include "core/tensors/model.h"

// Of one matrix of a stack.
struct moments {
    int64_t tokens;
    double *squares; // [columns]: sums
    float *hessian;  // [columns][columns]: the lower triangle of the sums, in a pass that wants it
    bool has_factor; // decided after the first pass
    float *pivots;   // [columns], in the factor's order, once it is made
};

// What some tensors share, as the queries, keys and values of a layer do.
struct input {
    const struct tensor *owner; // the first of them
    int64_t columns;
    int64_t matrix_count;
    struct moments *matrices;
    struct factor *factors; // [matrix_count]
    struct product seen;    // in the first run
};

struct inputs {
    struct arena *arena;
    const struct model *model;
    const struct blas *blas;
    struct observer observer;
    struct input **items;
    size_t count;
    struct input **of_tensor; // by the model's tensors; NULL for one that multiplies nothing
    bool counts_tokens;       // and adds to `squares`
};

// Gives `observer` for the runtime's options.
void inputs_start(struct inputs *inputs, struct arena *arena, const struct model *model,
                  const struct blas *blas);

// Runs a few tokens, to find which of the tensors that may be quantized share their inputs.
bool inputs_discover(struct inputs *inputs, struct runtime *runtime, struct tokens tokens,
                     struct error *error);

// Runs one chunk, and adds it to each `hessian` that is not NULL.
bool inputs_gather(struct inputs *inputs, struct runtime *runtime, struct tokens chunk,
                   struct error *error);
