// From a Hessian to the factor that error feedback reads.
#pragma once

#include "calibrate/inputs.h"

// How far a Hessian is moved toward its own diagonal, from 0.1 to 1: the fewer the samples, the
// more of the rest is chance.
double shrinkage_for(int64_t tokens, int64_t columns);
// Beyond the first, a user should hear of it. Beyond the second, no factor is worth its bytes.
#define NOTABLE_SHRINKAGE 0.2
#define MOST_SHRINKAGE 0.8

// The memory that `factor_hessian` takes, beside the Hessian's own.
uint64_t factoring_bytes(int64_t columns);

// Fills `order` and the moments' `pivots`, and leaves the shares of core/tensors/factor.h where the
// Hessian was. False if that is not finite.
bool factor_hessian(struct arena *like, const struct blas *blas, const struct moments *moments,
                    int64_t columns, int32_t *order);

// Adds to `losses[row]` the square that each row of `errors` causes in the matrix's output, summed
// over the calibration tokens. Without a factor, that takes the columns as unrelated.
bool add_losses(struct context *context, const struct blas *blas, const struct input *input,
                int64_t matrix, const float *errors, int64_t rows, double *losses);
