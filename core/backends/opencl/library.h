// The part of OpenCL 1.2 that we call. It is declared here so that the build needs no headers: the
// library is loaded at run time, and its binary interface is fixed by the specification.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Platforms, devices, contexts, queues, buffers, programs and kernels.
typedef void *opencl_handle;

// Each is the specification's constant of the same name, with CL_ in place of OPENCL_.
enum {
    OPENCL_SUCCESS = 0,
    OPENCL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
    OPENCL_OUT_OF_RESOURCES = -5,
    OPENCL_OUT_OF_HOST_MEMORY = -6,
    OPENCL_BUILD_PROGRAM_FAILURE = -11,
    OPENCL_PLATFORM_NOT_FOUND_KHR = -1001,

    OPENCL_DEVICE_TYPE = 0x1000,
    OPENCL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
    OPENCL_DEVICE_ENDIAN_LITTLE = 0x1026,
    OPENCL_DEVICE_AVAILABLE = 0x1027,
    OPENCL_DEVICE_COMPILER_AVAILABLE = 0x1028,
    OPENCL_DEVICE_NAME = 0x102B,
    OPENCL_DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
    OPENCL_CONTEXT_PLATFORM = 0x1084,
    OPENCL_PROGRAM_BUILD_LOG = 0x1183,

    OPENCL_DEVICE_TYPE_CPU = 1 << 1,
    OPENCL_DEVICE_TYPE_GPU = 1 << 2,
    OPENCL_FP_INF_NAN = 1 << 1,
    OPENCL_FP_ROUND_TO_NEAREST = 1 << 2,
    OPENCL_MEM_READ_WRITE = 1 << 0,
    OPENCL_MEM_ALLOC_HOST_PTR = 1 << 4,
    OPENCL_MAP_READ = 1 << 0,
    OPENCL_MAP_WRITE = 1 << 1,
};

// The last arguments of a command: events to wait for, and one to make. We use none.
#define OPENCL_EVENTS uint32_t event_count, const opencl_handle *events, opencl_handle *event
#define NO_EVENTS 0, NULL, NULL

// A function returns a status, or makes something and leaves the status in its last argument.
#define EACH_OPENCL_FUNCTION(X)                                                                    \
    X(int, clGetPlatformIDs, uint32_t most, opencl_handle *platforms, uint32_t *count)             \
    X(int, clGetDeviceIDs, opencl_handle platform, uint64_t types, uint32_t most,                  \
      opencl_handle *devices, uint32_t *count)                                                     \
    X(int, clGetDeviceInfo, opencl_handle device, uint32_t name, size_t most, void *value,         \
      size_t *size)                                                                                \
    X(opencl_handle, clCreateContext, const intptr_t *properties, uint32_t count,                  \
      const opencl_handle *devices, void *callback, void *user, int *status)                       \
    X(int, clReleaseContext, opencl_handle context)                                                \
    X(opencl_handle, clCreateProgramWithSource, opencl_handle context, uint32_t count,             \
      const char *const *texts, const size_t *sizes, int *status)                                  \
    X(int, clBuildProgram, opencl_handle program, uint32_t count, const opencl_handle *devices,    \
      const char *options, void *callback, void *user)                                             \
    X(int, clGetProgramBuildInfo, opencl_handle program, opencl_handle device, uint32_t name,      \
      size_t most, void *value, size_t *size)                                                      \
    X(int, clReleaseProgram, opencl_handle program)                                                \
    X(opencl_handle, clCreateKernel, opencl_handle program, const char *name, int *status)         \
    X(int, clSetKernelArg, opencl_handle kernel, uint32_t index, size_t size, const void *value)   \
    X(int, clReleaseKernel, opencl_handle kernel)                                                  \
    X(opencl_handle, clCreateBuffer, opencl_handle context, uint64_t flags, size_t size,           \
      void *memory, int *status)                                                                   \
    X(int, clReleaseMemObject, opencl_handle buffer)                                               \
    X(opencl_handle, clCreateCommandQueue, opencl_handle context, opencl_handle device,            \
      uint64_t properties, int *status)                                                            \
    X(int, clReleaseCommandQueue, opencl_handle queue)                                             \
    X(void *, clEnqueueMapBuffer, opencl_handle queue, opencl_handle buffer, uint32_t waits,       \
      uint64_t flags, size_t offset, size_t size, OPENCL_EVENTS, int *status)                      \
    X(int, clEnqueueUnmapMemObject, opencl_handle queue, opencl_handle buffer, void *memory,       \
      OPENCL_EVENTS)                                                                               \
    X(int, clEnqueueWriteBuffer, opencl_handle queue, opencl_handle buffer, uint32_t waits,        \
      size_t offset, size_t size, const void *source, OPENCL_EVENTS)                               \
    X(int, clEnqueueReadBuffer, opencl_handle queue, opencl_handle buffer, uint32_t waits,         \
      size_t offset, size_t size, void *target, OPENCL_EVENTS)                                     \
    X(int, clEnqueueNDRangeKernel, opencl_handle queue, opencl_handle kernel, uint32_t dimensions, \
      const size_t *offsets, const size_t *threads, const size_t *group_threads, OPENCL_EVENTS)    \
    X(int, clFinish, opencl_handle queue)
