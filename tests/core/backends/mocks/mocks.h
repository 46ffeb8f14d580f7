// Stand-ins for libcuda.so.1 and libvulkan.so.1, which Ingot loads as it would the real ones. The
// test that is linked with them defines `mock`, and steers them through it.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#define MOCK_MOST_GPUS 4
#define MOCK_KERNEL_STACK_BYTES 4000
#define MOCK_DEFAULT_STACK_BYTES 1024

struct mock {
    int cuda_gpus;
    bool is_vulkan_discrete; // lavapipe poses as a real GPU
    bool rounds_any_way;     // lavapipe denies that it can round to nearest
    int job_microseconds;    // a CUDA job takes at least so long
    bool spoils_results;     // CUDA kernels flip a bit, and report success
    const char *failing;     // the function that runs out of memory, or NULL
    atomic_int calls_until_failure;
    atomic_bool holds_compiler; // CUDA's compiler waits until this is false

    atomic_int jobs[MOCK_MOST_GPUS];
    atomic_int most_blocks; // of any CUDA job
    atomic_int added_stack_bytes[MOCK_MOST_GPUS];
    atomic_int resources; // of CUDA: made and not yet released
};
extern struct mock mock;

static inline bool mock_fails(const char *function) {
    return mock.failing != NULL && strcmp(function, mock.failing) == 0 &&
           mock.calls_until_failure-- <= 0;
}
