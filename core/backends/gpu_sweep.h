#pragma once

#include "core/backends/gpu.h"

// Takes at most GPU_SWEEP_VALUES, padding included, and does not use the sweep's `work`. The
// factor passes through the queue's buffer, so no GPU ever holds more than a few panels.
bool sweep_on_gpu(struct gpu *gpu, struct gpu_queue **queue, const struct sweep *sweep,
                  struct error *error);
