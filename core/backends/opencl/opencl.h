// What the OpenCL back end's files have in common.
#pragma once

#include "core/backends/gpu.h"
#include "core/backends/opencl/library.h"

#define OPENCL_MEMBER(result, name, ...) result (*(name))(__VA_ARGS__);
struct opencl_library {
    EACH_OPENCL_FUNCTION(OPENCL_MEMBER)
};

// OpenCL's own kernel objects hold their arguments, so each job makes one from this.
struct opencl_kernel {
    opencl_handle program;
    const char *entry;
};

struct opencl_gpu {
    struct gpu gpu;
    const struct opencl_library *library;
    opencl_handle platform;
    opencl_handle device;
    opencl_handle context;
    struct opencl_kernel kernels[TYPE_ID_END][DIRECTION_END];
};

bool opencl_check(const char *function, int status, struct error *error);
#define OPENCL_CALL(library, error, function, ...)                                                 \
    opencl_check(#function, (library)->function(__VA_ARGS__), error)
// For a function that makes something, which goes to `made`.
#define OPENCL_MAKE(library, error, made, function, ...)                                           \
    ({                                                                                             \
        int status = OPENCL_SUCCESS;                                                               \
        (made) = (library)->function(__VA_ARGS__, &status);                                        \
        opencl_check(#function, status, error);                                                    \
    })

// As in `struct gpu_driver`.
struct gpu_queue *opencl_open_queue(struct gpu *base, struct error *error);
void opencl_close_queue(struct gpu_queue *base);
bool opencl_run(struct gpu_queue *base, const struct gpu_job *job, struct error *error);
bool opencl_sweep(struct gpu_queue *base, const struct sweep_job *job, struct error *error);
