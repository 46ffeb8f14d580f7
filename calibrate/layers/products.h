// On the CPU, nearly all of a layer's time goes to matrix products. They are given to our own
// kernel, which uses the widest instructions that the processor has and needs no BLAS.
#pragma once

#include "calibrate/layers/engine.h"

// Turns a product of floats into a node that does so. Any other node is left as it is.
void product_take_over(struct engine *engine, struct ggml_tensor *node);

// What one of `threads` threads does of: result = result * (sign != 0) + sign * product. The
// operands are as for ggml_mul_mat, and a sign of 0 stands for 1.
void product_compute(struct engine *engine, struct ggml_tensor *result, float sign, int thread,
                     int threads);
