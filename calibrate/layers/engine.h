// Where a model's layers are computed, and the memory that they may keep there.
#pragma once

#include <ggml-backend.h>

#include "core/stream/stream.h"

struct engine {
    ggml_backend_t backend; // a GPU's, or the same as `cpu`
    ggml_backend_t cpu;
    bool is_gpu;
    // The GPU rounds a product's F32 operands to F16, and sums in F16 too unless it is told not to.
    bool multiplies_in_f16;
    int threads;
    const struct device *device; // its kernel does the CPU's products
    struct scratch *scratch;     // for each thread
    atomic_bool lacks_scratch;

    // What stores (store.h) may still take. The owner sets these, and they start as 0.
    uint64_t gpu_room;
    uint64_t host_room;
    const char *spill_path; // the rest goes to nameless files beside this one
};

// Takes the GPU that `device_name` means, as --device spells it, if ggml's module for it is there;
// otherwise the CPU. The engine closes with the context's arena.
struct engine *engine_open(struct context *context, const char *device_name,
                           const struct device *device, int threads);

// The GPU's free memory.
uint64_t engine_gpu_bytes(const struct engine *engine);

// Memory where the engine computes; NULL if it runs out. The caller frees it.
ggml_backend_buffer_t engine_allocate(const struct engine *engine, size_t size,
                                      struct error *error);

// Reports that memory ran out. Always returns false.
bool engine_fail_memory(const struct engine *engine, struct error *error);

// Whether the work that returned `status` was all done.
bool engine_check(struct engine *engine, enum ggml_status status, struct error *error);

// A contiguous tensor that is no part of a graph.
struct ggml_tensor tensor_in(ggml_backend_buffer_t buffer, size_t offset, enum ggml_type type,
                             const int64_t shape[GGML_MAX_DIMS]);
