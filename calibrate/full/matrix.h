// Matrices of floats where the engine computes, and the few operations that calibration needs. The
// same calls drive a GPU, through ggml, and the CPU, through our own kernel.
//
// An operation that fails is remembered, and the later ones do nothing: ask `algebra_check` before
// a result is trusted.
#pragma once

#include "calibrate/layers/engine.h"

// Row by row. Zeroed, it is absent.
struct matrix {
    ggml_backend_buffer_t buffer;
    size_t offset; // in bytes
    int64_t rows;
    int64_t columns;
    int64_t stride; // in floats
};

// How many matrices may be mapped at once.
enum mirror {
    MIRROR_HESSIAN,
    MIRROR_WORK,
    MIRROR_END
};

struct algebra;

struct algebra *algebra_open(struct arena *arena, struct engine *engine);
bool algebra_check(struct algebra *algebra, struct error *error);

// Its content is undefined, and it lives as long as the arena.
struct matrix matrix_new(struct arena *arena, struct algebra *algebra, int64_t rows,
                         int64_t columns);
// A contiguous tensor of floats, as one row for each of its vectors.
struct matrix matrix_of_tensor(const struct ggml_tensor *tensor);
// The start of a matrix's memory, in another shape.
struct matrix matrix_shaped(struct matrix matrix, int64_t rows, int64_t columns);
struct matrix matrix_rows(struct matrix matrix, int64_t first, int64_t count);
struct matrix matrix_columns(struct matrix matrix, int64_t first, int64_t count);

enum update {
    UPDATE_SUBTRACT = -1,
    UPDATE_SET,
    UPDATE_ADD
};

// Updates `result` with `left` times the transpose of `right`.
void matrix_multiply(struct algebra *algebra, struct matrix result, enum update update,
                     struct matrix left, struct matrix right);
// Updates `result` with `source`.
void matrix_update(struct algebra *algebra, struct matrix result, enum update update,
                   struct matrix source);
void matrix_transpose(struct algebra *algebra, struct matrix result, struct matrix source);

// To and from the host, where rows lie end to end.
void matrix_read(struct algebra *algebra, struct matrix matrix, float *values);
void matrix_write(struct algebra *algebra, struct matrix matrix, const float *values);

// Lets the host see a whole contiguous matrix, with no copy if it lies there. The content is kept
// only with `reads`, and changes count only after `matrix_unmap`. NULL after a failure.
float *matrix_map(struct algebra *algebra, struct matrix matrix, enum mirror mirror, bool reads);
void matrix_unmap(struct algebra *algebra, struct matrix matrix, const float *values);
