// A CUDA driver whose GPUs are the CPU. It refuses what a real one would: work without a context,
// and memory or kernels of another GPU.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/backends/cuda/library.h"
#include "core/backends/gpu.h"
#include "core/backends/runs.h"
#include "core/support/numbers.h"
#include "tests/core/backends/mocks/mocks.h"

// A stand-in has no use for many of the arguments.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

#define DECLARE(name, ...) int name(__VA_ARGS__);
EACH_CUDA_FUNCTION(DECLARE)

enum {
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_CONTEXT = 201
};

// Modules, functions, streams and events. Memory follows one of these.
struct resource {
    _Alignas(64) cuda_handle context;
    const struct type *type;
    enum direction direction;
};

static char contexts[MOCK_MOST_GPUS];
static _Thread_local cuda_handle current;

static int status_of(const char *function, const struct resource *used) {
    if (current == NULL || (used != NULL && used->context != current)) {
        return INVALID_CONTEXT;
    }
    return mock_fails(function) ? OUT_OF_MEMORY : CUDA_OK;
}

// Yields the resource, or with `size` the memory after it.
static int create(const char *function, size_t size, void **made) {
    int status = status_of(function, NULL);
    struct resource *resource =
        status == CUDA_OK ? aligned_alloc(64, sizeof *resource + size) : NULL;
    if (resource == NULL) {
        return status == CUDA_OK ? OUT_OF_MEMORY : status;
    }
    *resource = (struct resource){.context = current};
    mock.resources++;
    *made = resource + (size > 0);
    return CUDA_OK;
}

static int release(struct resource *resource) {
    mock.resources -= resource->context == current;
    free(resource);
    return CUDA_OK;
}

static void *memory_at(cuda_address address) {
    void *memory;
    memcpy(&memory, &address, sizeof memory);
    return memory;
}

int cuInit(unsigned flags) {
    return mock.cuda_gpus > 0 && flags == 0 ? CUDA_OK : NO_DEVICE;
}

int cuGetErrorString(int status, const char **text) {
    *text = status == OUT_OF_MEMORY ? "out of memory" : "no CUDA-capable device is detected";
    return CUDA_OK;
}

int cuDeviceGetCount(int *count) {
    *count = mock.cuda_gpus;
    return CUDA_OK;
}

int cuDeviceGet(int *device, int index) {
    *device = index;
    return CUDA_OK;
}

int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, size, "Mock %c", 'A' + device);
    return CUDA_OK;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = 0;
    return CUDA_OK;
}

int cuDevicePrimaryCtxRetain(cuda_handle *context, int device) {
    if (mock_fails(__func__)) {
        return OUT_OF_MEMORY;
    }
    *context = &contexts[device];
    mock.resources++;
    return CUDA_OK;
}

int cuDevicePrimaryCtxRelease(int device) {
    mock.resources--;
    return CUDA_OK;
}

int cuCtxSetCurrent(cuda_handle context) {
    current = context;
    return CUDA_OK;
}

int cuCtxGetLimit(size_t *value, int limit) {
    *value = MOCK_DEFAULT_STACK_BYTES + mock.added_stack_bytes[(char *)current - contexts];
    return status_of(__func__, NULL);
}

int cuCtxSetLimit(int limit, size_t value) {
    int status = status_of(__func__, NULL);
    if (status == CUDA_OK) {
        mock.added_stack_bytes[(char *)current - contexts] = (int)value - MOCK_DEFAULT_STACK_BYTES;
    }
    return status;
}

int cuFuncGetAttribute(int *value, int attribute, cuda_handle function) {
    *value = MOCK_KERNEL_STACK_BYTES;
    return status_of(__func__, function);
}

int cuModuleLoadData(cuda_handle *module, const void *image) {
    while (mock.holds_compiler) {
        usleep(1000);
    }
    int status = create(__func__, 0, module);
    char name[16];
    if (status == CUDA_OK && sscanf(image, "// Ingot %15s", name) == 1) {
        const struct type *type = type_named(name);
        ((struct resource *)*module)->type = type == NULL ? NULL : type_in_runs(type);
    }
    return status;
}

int cuModuleUnload(cuda_handle module) {
    return release(module);
}

int cuModuleGetFunction(cuda_handle *function, cuda_handle module, const char *name) {
    ((struct resource *)module)->direction =
        strcmp(name, "encode_blocks") == 0 ? ENCODING : DECODING;
    *function = module;
    return status_of(__func__, module);
}

int cuMemAlloc_v2(cuda_address *address, size_t size) {
    void *memory = NULL;
    int status = create(__func__, size, &memory);
    *address = (uintptr_t)memory;
    return status;
}

int cuMemFree_v2(cuda_address address) {
    return cuMemFreeHost(memory_at(address));
}

int cuMemAllocHost_v2(void **memory, size_t size) {
    return create(__func__, size, memory);
}

int cuMemFreeHost(void *memory) {
    return release((struct resource *)memory - 1);
}

int cuMemcpyHtoDAsync_v2(cuda_address target, const void *source, size_t size, cuda_handle stream) {
    memcpy(memory_at(target), source, size);
    return status_of(__func__, stream);
}

int cuMemcpyDtoHAsync_v2(void *target, cuda_address source, size_t size, cuda_handle stream) {
    memcpy(target, memory_at(source), size);
    return status_of(__func__, stream);
}

int cuStreamCreate(cuda_handle *stream, unsigned flags) {
    return create(__func__, 0, stream);
}

int cuStreamDestroy_v2(cuda_handle stream) {
    return release(stream);
}

int cuEventCreate(cuda_handle *event, unsigned flags) {
    return create(__func__, 0, event);
}

int cuEventDestroy_v2(cuda_handle event) {
    return release(event);
}

int cuEventRecord(cuda_handle event, cuda_handle stream) {
    return status_of(__func__, stream);
}

int cuEventSynchronize(cuda_handle event) {
    return status_of(__func__, event);
}

// Encodes all blocks at once, then spreads them out to whole words, last first.
static void encode(const struct type *type, const cuda_address *memory, struct gpu_launch launch) {
    bool is_weighed = launch.importance_blocks > 0;
    int64_t row_blocks = is_weighed ? launch.importance_blocks : launch.blocks;
    uint8_t *result = memory_at(memory[2]);
    cpu_encode(&(struct encode_task){type_of(launch.source_type), memory_at(memory[0]),
                                     launch.blocks / row_blocks, row_blocks * type->block_values,
                                     is_weighed ? memory_at(memory[1]) : NULL, launch.effort, type,
                                     result});
    for (size_t block = launch.blocks; block-- > 0;) {
        memmove(result + block * gpu_block_bytes(type), result + block * type->block_bytes,
                type->block_bytes);
    }
    result[0] ^= mock.spoils_results;
}

static void decode(const struct type *type, const cuda_address *memory, struct gpu_launch launch) {
    uint8_t *source = memory_at(memory[0]);
    for (int block = 0; block < launch.blocks; block++) {
        memmove(source + block * type->block_bytes, source + block * gpu_block_bytes(type),
                type->block_bytes);
    }
    cpu_decode(&(struct decode_task){type, source, launch.blocks * type->block_values,
                                     memory_at(memory[2])});
    ((float *)memory_at(memory[2]))[0] += mock.spoils_results ? 1e30F : 0;
}

int cuLaunchKernel(cuda_handle function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                   unsigned threads_x, unsigned threads_y, unsigned threads_z,
                   unsigned shared_bytes, cuda_handle stream, void **arguments, void **extra) {
    const struct resource *kernel = function;
    int status = status_of(__func__, kernel);
    // The sweep has no type. It is left undone, as by a driver that compiles it wrongly.
    if (status == CUDA_OK && kernel->type != NULL) {
        (kernel->direction == ENCODING ? encode : decode)(kernel->type, arguments[0],
                                                          *(struct gpu_launch *)arguments[1]);
        mock.jobs[(char *)current - contexts]++;
        // As the real driver does.
        cuCtxSetLimit(CUDA_LIMIT_STACK_BYTES, MOCK_KERNEL_STACK_BYTES);
        mock.most_blocks = MAX((int)mock.most_blocks, ((struct gpu_launch *)arguments[1])->blocks);
        usleep(mock.job_microseconds);
    }
    return status;
}
// NOLINTEND(misc-unused-parameters)
