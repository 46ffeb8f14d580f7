// ggml's back ends, which are linked in.
#pragma once

#include <ggml-backend.h>

#include "core/stream/stream.h"

// Registers the quickest CPU back end that this processor runs. Safe on many threads, and again.
void backends_start(void);

// Also registers the optional module for "cuda" or "vulkan". NULL if it is not there.
ggml_backend_reg_t backends_start_gpu(const char *interface);

// Computes one node on the calling thread, to the same bits on every processor. Where ggml would
// abort the process, this fails with FAULT_INPUT.
bool backends_compute(struct ggml_tensor *node, struct scratch *work, struct error *error);
