// Cholesky's factorisation, A = L Lᵀ, and solving with it, as products of blocks. Only the small
// blocks on the diagonal visit the host.
#pragma once

#include "calibrate/full/matrix.h"

struct cholesky {
    struct algebra *algebra;
    struct matrix lower;    // the caller puts A's lower triangle here, and it becomes L's
    struct matrix inverses; // of L's diagonal blocks, and beside each its transpose
    struct matrix panel;
    double *block;
};

struct cholesky cholesky_new(struct arena *arena, struct algebra *algebra, int64_t size);

// How far the caller must fill a row of A: to the end of the diagonal's block, with any numbers.
int64_t cholesky_row_end(const struct cholesky *cholesky, int64_t row);

// False if A is not positive definite.
bool cholesky_factor(const struct cholesky *cholesky);

// Multiplies some rows by the inverse of A, in place.
void cholesky_solve(const struct cholesky *cholesky, struct matrix rows);
