// NVIDIA GPUs through CUDA's driver API. Each queue is a stream.
//
// A thread keeps its block on its stack, which takes up to 5 KiB where CUDA's default is 1. The
// driver reserves the largest stack so far for every thread that the GPU could hold, and never
// shrinks it. The context is the process's own, which a host program such as PyTorch also uses. So
// the stack is grown once, when a kernel is compiled, and put back when the device closes.
#include <stdlib.h>

#include "core/backends/cuda/library.h"
#include "core/backends/embed.h"
#include "core/backends/gpu.h"
#include "core/support/numbers.h"
#include "core/system/system.h"

#define EMBED_PTX(kernel, id, unused) EMBED(ptx_##kernel, "cuda/" #kernel ".ptx")
EACH_KERNEL(EMBED_PTX, )
EMBED(ptx_sweep, "cuda/sweep.ptx")
#define PTX_ROW(kernel, id, unused) [id] = EMBEDDED(ptx_##kernel),
static const struct embedded ptx_of_type[TYPE_ID_END] = {EACH_KERNEL(PTX_ROW, )};

#define FUNCTION_MEMBER(name, ...) int (*(name))(__VA_ARGS__);
struct library {
    EACH_CUDA_FUNCTION(FUNCTION_MEMBER)
};

struct cuda_gpu {
    struct gpu gpu;
    const struct library *library;
    int device;
    cuda_handle context;
    size_t found_stack_bytes;
    size_t stack_bytes; // guarded by the GPU's lock
    cuda_handle modules[TYPE_ID_END][DIRECTION_END];
};

struct cuda_queue {
    struct gpu_queue queue;
    cuda_address memory;
    cuda_address workspace; // 0 until the first sweep
    cuda_handle stream;
    cuda_handle done;
};

static bool check(const struct library *library, const char *function, int status,
                  struct error *error) {
    if (status == CUDA_OK) {
        return true;
    }
    const char *text = NULL;
    library->cuGetErrorString(status, &text);
    return fail(error, FAULT_SYSTEM, "%s (%s, error %d)", text != NULL ? text : "unknown error",
                function, status);
}

#define CALL(library, error, function, ...)                                                        \
    check(library, #function, (library)->function(__VA_ARGS__), error)

static bool load_library(struct context *context, struct library *library) {
    void *handle = gpu_open_library(context, CUDA_LIBRARY);
    bool ok = handle != NULL;
#define LOAD_FUNCTION(name, ...)                                                                   \
    ok = ok && (library->name = gpu_find_function(handle, #name, context->error)) != NULL;
    EACH_CUDA_FUNCTION(LOAD_FUNCTION)
    return ok;
}

static void release_gpu(void *resource) {
    struct cuda_gpu *gpu = resource;
    if (gpu->context == NULL) {
        return;
    }
    gpu->library->cuCtxSetCurrent(gpu->context);
    for (int id = 0; id < TYPE_ID_END; id++) {
        for (int direction = 0; direction < DIRECTION_END; direction++) {
            if (gpu->modules[id][direction] != NULL) {
                gpu->library->cuModuleUnload(gpu->modules[id][direction]);
            }
        }
    }
    if (gpu->stack_bytes > gpu->found_stack_bytes) {
        gpu->library->cuCtxSetLimit(CUDA_LIMIT_STACK_BYTES, gpu->found_stack_bytes);
    }
    gpu->library->cuCtxSetCurrent(NULL);
    gpu->library->cuDevicePrimaryCtxRelease(gpu->device);
}

static bool add_gpu(struct context *context, const struct library *library, int index,
                    struct gpu_list *list) {
    struct error *error = context->error;
    struct cuda_gpu *gpu = arena_new(context->arena, struct cuda_gpu, 1);
    char model[256] = "";
    int is_integrated = 0;
    if (!CALL(library, error, cuDeviceGet, &gpu->device, index) ||
        !CALL(library, error, cuDeviceGetName, model, sizeof model - 1, gpu->device) ||
        !CALL(library, error, cuDeviceGetAttribute, &is_integrated, CUDA_ATTRIBUTE_INTEGRATED,
              gpu->device)) {
        return false;
    }
    gpu->library = library;
    gpu_add(context->arena, list, &gpu->gpu, &cuda_driver, model,
            is_integrated ? GPU_INTEGRATED : GPU_DISCRETE);
    arena_defer(context->arena, release_gpu, gpu);
    return true;
}

static bool find(struct context *context, struct gpu_list *list) {
    struct library *library = arena_new(context->arena, struct library, 1);
    int count = 0;
    bool ok = load_library(context, library) && CALL(library, context->error, cuInit, 0) &&
              CALL(library, context->error, cuDeviceGetCount, &count);
    for (int index = 0; ok && index < count; index++) {
        ok = add_gpu(context, library, index, list);
    }
    return ok;
}

static bool start(struct gpu *base, struct error *error) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)base;
    bool ok =
        CALL(gpu->library, error, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device) &&
        CALL(gpu->library, error, cuCtxSetCurrent, gpu->context) &&
        CALL(gpu->library, error, cuCtxGetLimit, &gpu->found_stack_bytes, CUDA_LIMIT_STACK_BYTES);
    gpu->stack_bytes = gpu->found_stack_bytes;
    return ok;
}

// A launch would do this unasked, in the midst of the work, and fail with no word of the cause.
static bool grow_stack(struct cuda_gpu *gpu, cuda_handle function, struct error *error) {
    int needed = 0;
    if (!CALL(gpu->library, error, cuFuncGetAttribute, &needed, CUDA_ATTRIBUTE_LOCAL_BYTES,
              function)) {
        return false;
    }
    pthread_mutex_lock(&gpu->gpu.lock);
    bool ok = (size_t)needed <= gpu->stack_bytes ||
              CALL(gpu->library, error, cuCtxSetLimit, CUDA_LIMIT_STACK_BYTES, (size_t)needed);
    gpu->stack_bytes = MAX(gpu->stack_bytes, (size_t)needed);
    pthread_mutex_unlock(&gpu->gpu.lock);
    return ok || fail_within(error, "no room for a stack of %d bytes for each thread", needed);
}

// The driver compiles the PTX for the card, and caches the result on disk.
static void *compile(struct gpu *base, const struct type *type, enum direction direction,
                     struct error *error) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)base;
    const struct library *library = gpu->library;
    cuda_handle *module = &gpu->modules[type->id][direction];
    const char *ptx = direction == SWEEPING ? ptx_sweep_start : ptx_of_type[type->id].start;
    cuda_handle function = NULL;
    bool ok =
        CALL(library, error, cuCtxSetCurrent, gpu->context) &&
        CALL(library, error, cuModuleLoadData, module, ptx) &&
        CALL(library, error, cuModuleGetFunction, &function, *module, gpu_entry_name(direction)) &&
        grow_stack(gpu, function, error);
    return ok ? function : NULL;
}

static void close_queue(struct gpu_queue *base) {
    struct cuda_queue *queue = (struct cuda_queue *)base;
    const struct cuda_gpu *gpu = (struct cuda_gpu *)base->gpu;
    const struct library *library = gpu->library;
    library->cuCtxSetCurrent(gpu->context);
    if (queue->done != NULL) {
        library->cuEventDestroy_v2(queue->done);
    }
    if (queue->stream != NULL) {
        library->cuStreamDestroy_v2(queue->stream);
    }
    if (queue->memory != 0) {
        library->cuMemFree_v2(queue->memory);
    }
    if (queue->workspace != 0) {
        library->cuMemFree_v2(queue->workspace);
    }
    if (base->buffer != NULL) {
        library->cuMemFreeHost(base->buffer);
    }
    free(queue);
}

static struct gpu_queue *open_queue(struct gpu *base, struct error *error) {
    const struct cuda_gpu *gpu = (struct cuda_gpu *)base;
    const struct library *library = gpu->library;
    struct cuda_queue *queue = gpu_new_queue(base, sizeof *queue, error);
    if (queue == NULL) {
        return NULL;
    }
    // A thread that waits for this event sleeps, and leaves its core to those that read and write.
    unsigned event_flags = CUDA_EVENT_BLOCKING_SYNC | CUDA_EVENT_DISABLE_TIMING;
    if (!CALL(library, error, cuCtxSetCurrent, gpu->context) ||
        !CALL(library, error, cuMemAlloc_v2, &queue->memory, GPU_BUFFER_BYTES) ||
        !CALL(library, error, cuMemAllocHost_v2, (void **)&queue->queue.buffer, GPU_BUFFER_BYTES) ||
        !CALL(library, error, cuStreamCreate, &queue->stream, CUDA_STREAM_NON_BLOCKING) ||
        !CALL(library, error, cuEventCreate, &queue->done, event_flags)) {
        close_queue(&queue->queue);
        return NULL;
    }
    return &queue->queue;
}

static bool send(const struct library *library, struct cuda_queue *queue, size_t at, size_t size,
                 struct error *error) {
    return size == 0 || CALL(library, error, cuMemcpyHtoDAsync_v2, queue->memory + at,
                             queue->queue.buffer + at, size, queue->stream);
}

static bool run(struct gpu_queue *base, const struct gpu_job *job, struct error *error) {
    struct cuda_queue *queue = (struct cuda_queue *)base;
    const struct cuda_gpu *gpu = (struct cuda_gpu *)base->gpu;
    const struct library *library = gpu->library;
    // As kernel.cu's `struct gpu_memory`.
    cuda_address memory[] = {queue->memory + GPU_SOURCE_AT, queue->memory + GPU_IMPORTANCE_AT,
                             queue->memory + GPU_RESULT_AT};
    struct gpu_launch launch = job->launch;
    void *arguments[] = {memory, &launch};
    return CALL(library, error, cuCtxSetCurrent, gpu->context) &&
           send(library, queue, GPU_SOURCE_AT, job->source_bytes, error) &&
           send(library, queue, GPU_IMPORTANCE_AT, job->importance_bytes, error) &&
           CALL(library, error, cuLaunchKernel, job->kernel, gpu_job_groups(job), 1, 1,
                GPU_GROUP_THREADS, 1, 1, 0, queue->stream, arguments, NULL) &&
           CALL(library, error, cuMemcpyDtoHAsync_v2, base->buffer + GPU_RESULT_AT,
                queue->memory + GPU_RESULT_AT, job->result_bytes, queue->stream) &&
           CALL(library, error, cuEventRecord, queue->done, queue->stream) &&
           CALL(library, error, cuEventSynchronize, queue->done);
}

static bool sweep(struct gpu_queue *base, const struct sweep_job *job, struct error *error) {
    struct cuda_queue *queue = (struct cuda_queue *)base;
    const struct cuda_gpu *gpu = (struct cuda_gpu *)base->gpu;
    const struct library *library = gpu->library;
    bool ok = CALL(library, error, cuCtxSetCurrent, gpu->context) &&
              (queue->workspace != 0 || CALL(library, error, cuMemAlloc_v2, &queue->workspace,
                                             SWEEP_WORDS * sizeof(float))) &&
              (job->sent_bytes == 0 ||
               CALL(library, error, cuMemcpyHtoDAsync_v2, queue->workspace + job->at, base->buffer,
                    job->sent_bytes, queue->stream));
    struct sweep_launch launch = job->launch;
    void *arguments[] = {&queue->workspace, &launch};
    if (ok && job->kernel != NULL) {
        ok = CALL(library, error, cuLaunchKernel, job->kernel, job->groups, 1, 1,
                  SWEEP_GROUP_THREADS, 1, 1, 0, queue->stream, arguments, NULL);
    }
    return ok &&
           (job->fetched_bytes == 0 ||
            CALL(library, error, cuMemcpyDtoHAsync_v2, base->buffer, queue->workspace + job->at,
                 job->fetched_bytes, queue->stream)) &&
           CALL(library, error, cuEventRecord, queue->done, queue->stream) &&
           CALL(library, error, cuEventSynchronize, queue->done);
}

const struct gpu_driver cuda_driver = {"cuda",     find,        start, compile,
                                       open_queue, close_queue, run,   sweep};
