// The part of CUDA's driver API that we call. It is declared here because libcuda is loaded at run
// time; its binary interface has not changed since CUDA 7.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Contexts, modules, functions, streams and events are pointers; device memory is an integer.
typedef void *cuda_handle;
typedef uint64_t cuda_address;

enum {
    CUDA_OK = 0,
    CUDA_ATTRIBUTE_INTEGRATED = 18,
    CUDA_ATTRIBUTE_LOCAL_BYTES = 3, // of a function
    CUDA_LIMIT_STACK_BYTES = 0,
    CUDA_STREAM_NON_BLOCKING = 1,
    CUDA_EVENT_BLOCKING_SYNC = 1,
    CUDA_EVENT_DISABLE_TIMING = 2,
};

// Each returns CUDA_OK or an error's number.
#define EACH_CUDA_FUNCTION(X)                                                                      \
    X(cuInit, unsigned flags)                                                                      \
    X(cuGetErrorString, int status, const char **text)                                             \
    X(cuDeviceGetCount, int *count)                                                                \
    X(cuDeviceGet, int *device, int index)                                                         \
    X(cuDeviceGetName, char *name, int size, int device)                                           \
    X(cuDeviceGetAttribute, int *value, int attribute, int device)                                 \
    X(cuDevicePrimaryCtxRetain, cuda_handle *context, int device)                                  \
    X(cuDevicePrimaryCtxRelease, int device)                                                       \
    X(cuCtxSetCurrent, cuda_handle context)                                                        \
    X(cuCtxGetLimit, size_t *value, int limit)                                                     \
    X(cuCtxSetLimit, int limit, size_t value)                                                      \
    X(cuFuncGetAttribute, int *value, int attribute, cuda_handle function)                         \
    X(cuModuleLoadData, cuda_handle *module, const void *image)                                    \
    X(cuModuleUnload, cuda_handle module)                                                          \
    X(cuModuleGetFunction, cuda_handle *function, cuda_handle module, const char *name)            \
    X(cuMemAlloc_v2, cuda_address *address, size_t size)                                           \
    X(cuMemFree_v2, cuda_address address)                                                          \
    X(cuMemAllocHost_v2, void **memory, size_t size)                                               \
    X(cuMemFreeHost, void *memory)                                                                 \
    X(cuMemcpyHtoDAsync_v2, cuda_address target, const void *source, size_t size,                  \
      cuda_handle stream)                                                                          \
    X(cuMemcpyDtoHAsync_v2, void *target, cuda_address source, size_t size, cuda_handle stream)    \
    X(cuStreamCreate, cuda_handle *stream, unsigned flags)                                         \
    X(cuStreamDestroy_v2, cuda_handle stream)                                                      \
    X(cuEventCreate, cuda_handle *event, unsigned flags)                                           \
    X(cuEventDestroy_v2, cuda_handle event)                                                        \
    X(cuEventRecord, cuda_handle event, cuda_handle stream)                                        \
    X(cuEventSynchronize, cuda_handle event)                                                       \
    X(cuLaunchKernel, cuda_handle function, unsigned groups_x, unsigned groups_y,                  \
      unsigned groups_z, unsigned threads_x, unsigned threads_y, unsigned threads_z,               \
      unsigned shared_bytes, cuda_handle stream, void **arguments, void **extra)
