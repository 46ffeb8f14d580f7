// The three routines of BLAS and LAPACK that calibration needs. Matrices are column-major.
#pragma once

#include <stdint.h>

#include "core/support/context.h"

struct blas;

const struct blas *blas_open(struct context *context, int threads);

// Adds x x' to the lower triangle of `sums`, for each of `count` vectors of `size` values.
void blas_add_squares(const struct blas *blas, float *sums, int size, const float *vectors,
                      int count);

// Turns a lower triangle into its Cholesky factor. False if it is not positive definite.
bool blas_cholesky(const struct blas *blas, float *matrix, int size);

// product (rows x columns) = left (rows x depth) times right, whose columns lie `stride` apart.
void blas_multiply(const struct blas *blas, float *product, int rows, int columns, int depth,
                   const float *left, const float *right, int stride);
