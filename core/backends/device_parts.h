// What device.c opens and queue.c uses.
#pragma once

#include "core/backends/gpu.h"

// With their blocks, this many values stay in a core's own cache.
#define CPU_TASK_VALUES ((int64_t)1 << 18)

struct device {
    const char *description;
    const struct instruction_set *set;
    struct gpu_list gpus; // none for the CPU
    // "auto": the CPU does what a GPU cannot, or not yet, or not as quickly.
    bool is_automatic;
    // A named GPU: the CPU encodes these types until their kernels are compiled.
    bool has_head_start[TYPE_ID_END];
    const struct listener *listener;
    atomic_bool *is_failure_told; // for each GPU
    atomic_size_t queues_opened;  // queues are given to the GPUs round-robin
};

// Whether the device's GPUs, if it has any, encode this type.
static inline bool goes_to_gpu(const struct device *device, const struct type *type) {
    return type->kind == KIND_QUANTIZED && !(device->is_automatic && type->is_cheap);
}
