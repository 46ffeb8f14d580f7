#pragma once

#include "core/backends/gpu.h"

// The most rows of a sweep on a GPU, beside which it has room for as many controls.
int64_t gpu_sweep_most_rows(int64_t columns);

// Fills the sweep's `sums` with the terms from outside a span. Call it for each span that has such
// terms, in order: it sends the errors of the span before, and the GPU keeps them. Coefficients
// pass through the queue's buffer, so no GPU ever holds more than a few panels.
bool gpu_sum_span(struct gpu *gpu, struct gpu_queue **queue, const struct sweep *sweep,
                  struct sweep_span span, struct error *error);
