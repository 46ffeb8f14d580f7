// One thread's buffers and commands on an OpenCL device. Commands run in the order given.
#include <stdlib.h>

#include "core/backends/opencl/opencl.h"

// The first three are a kernel's arguments, in this order.
enum buffer {
    SOURCE,
    IMPORTANCE,
    RESULT,
    PINNED,    // stays mapped, as the queue's buffer: drivers copy such memory without staging it
    WORKSPACE, // none until the first sweep
    BUFFER_END
};
#define KERNEL_BUFFERS 3

static const size_t buffer_bytes[BUFFER_END] = {
    [SOURCE] = GPU_SOURCE_BYTES,
    [IMPORTANCE] = GPU_IMPORTANCE_BYTES,
    [RESULT] = GPU_RESULT_BYTES,
    [PINNED] = GPU_BUFFER_BYTES,
    [WORKSPACE] = SWEEP_WORDS * sizeof(float),
};

struct opencl_queue {
    struct gpu_queue queue;
    const struct opencl_gpu *gpu;
    opencl_handle commands;
    opencl_handle buffers[BUFFER_END];
};

#define CALL(queue, ...) OPENCL_CALL((queue)->gpu->library, __VA_ARGS__)
#define MAKE(queue, ...) OPENCL_MAKE((queue)->gpu->library, __VA_ARGS__)

static bool create_buffer(struct opencl_queue *queue, enum buffer buffer, struct error *error) {
    uint64_t flags = OPENCL_MEM_READ_WRITE | (buffer == PINNED ? OPENCL_MEM_ALLOC_HOST_PTR : 0);
    return MAKE(queue, error, queue->buffers[buffer], clCreateBuffer, queue->gpu->context, flags,
                buffer_bytes[buffer], NULL);
}

void opencl_close_queue(struct gpu_queue *base) {
    struct opencl_queue *queue = (struct opencl_queue *)base;
    const struct opencl_library *library = queue->gpu->library;
    if (base->buffer != NULL) {
        library->clEnqueueUnmapMemObject(queue->commands, queue->buffers[PINNED], base->buffer,
                                         NO_EVENTS);
    }
    if (queue->commands != NULL) {
        library->clFinish(queue->commands);
        library->clReleaseCommandQueue(queue->commands);
    }
    for (enum buffer buffer = 0; buffer < BUFFER_END; buffer++) {
        if (queue->buffers[buffer] != NULL) {
            library->clReleaseMemObject(queue->buffers[buffer]);
        }
    }
    free(queue);
}

struct gpu_queue *opencl_open_queue(struct gpu *base, struct error *error) {
    struct opencl_queue *queue = gpu_new_queue(base, sizeof *queue, error);
    if (queue == NULL) {
        return NULL;
    }
    queue->gpu = (struct opencl_gpu *)base;
    bool ok = MAKE(queue, error, queue->commands, clCreateCommandQueue, queue->gpu->context,
                   queue->gpu->device, 0);
    for (enum buffer buffer = 0; ok && buffer < WORKSPACE; buffer++) {
        ok = create_buffer(queue, buffer, error);
    }
    if (!ok || !MAKE(queue, error, queue->queue.buffer, clEnqueueMapBuffer, queue->commands,
                     queue->buffers[PINNED], true, OPENCL_MAP_READ | OPENCL_MAP_WRITE, 0,
                     GPU_BUFFER_BYTES, NO_EVENTS)) {
        opencl_close_queue(&queue->queue);
        return NULL;
    }
    return &queue->queue;
}

// Some bytes of a buffer on the GPU, and their place in the queue's own.
struct transfer {
    enum buffer buffer;
    size_t on_gpu;
    size_t on_host;
    size_t size;
};

static bool send(struct opencl_queue *queue, struct transfer transfer, struct error *error) {
    return transfer.size == 0 ||
           CALL(queue, error, clEnqueueWriteBuffer, queue->commands,
                queue->buffers[transfer.buffer], false, transfer.on_gpu, transfer.size,
                queue->queue.buffer + transfer.on_host, NO_EVENTS);
}

// Unlike clFinish, a read that waits also reports a kernel that failed before it.
static bool fetch_and_wait(struct opencl_queue *queue, struct transfer transfer,
                           struct error *error) {
    return transfer.size == 0
               ? CALL(queue, error, clFinish, queue->commands)
               : CALL(queue, error, clEnqueueReadBuffer, queue->commands,
                      queue->buffers[transfer.buffer], true, transfer.on_gpu, transfer.size,
                      queue->queue.buffer + transfer.on_host, NO_EVENTS);
}

// A kernel takes some buffers, and then one struct.
struct dispatch {
    const struct opencl_kernel *kernel;
    enum buffer first_buffer;
    uint32_t buffer_count;
    const void *launch;
    size_t launch_bytes;
    size_t groups;
    size_t group_threads;
};

static bool enqueue(struct opencl_queue *queue, const struct dispatch *dispatch,
                    struct error *error) {
    opencl_handle kernel = NULL;
    if (!MAKE(queue, error, kernel, clCreateKernel, dispatch->kernel->program,
              dispatch->kernel->entry)) {
        return false;
    }
    bool ok = CALL(queue, error, clSetKernelArg, kernel, dispatch->buffer_count,
                   dispatch->launch_bytes, dispatch->launch);
    for (uint32_t i = 0; ok && i < dispatch->buffer_count; i++) {
        ok = CALL(queue, error, clSetKernelArg, kernel, i, sizeof(opencl_handle),
                  &queue->buffers[dispatch->first_buffer + i]);
    }
    size_t threads = dispatch->groups * dispatch->group_threads;
    ok = ok && CALL(queue, error, clEnqueueNDRangeKernel, queue->commands, kernel, 1, NULL,
                    &threads, &dispatch->group_threads, NO_EVENTS);
    queue->gpu->library->clReleaseKernel(kernel);
    return ok;
}

bool opencl_run(struct gpu_queue *base, const struct gpu_job *job, struct error *error) {
    struct opencl_queue *queue = (struct opencl_queue *)base;
    struct dispatch dispatch = {
        .kernel = job->kernel,
        .first_buffer = SOURCE,
        .buffer_count = KERNEL_BUFFERS,
        .launch = &job->launch,
        .launch_bytes = sizeof job->launch,
        .groups = gpu_job_groups(job),
        .group_threads = GPU_GROUP_THREADS,
    };
    return send(queue, (struct transfer){SOURCE, 0, GPU_SOURCE_AT, job->source_bytes}, error) &&
           send(queue, (struct transfer){IMPORTANCE, 0, GPU_IMPORTANCE_AT, job->importance_bytes},
                error) &&
           enqueue(queue, &dispatch, error) &&
           fetch_and_wait(queue, (struct transfer){RESULT, 0, GPU_RESULT_AT, job->result_bytes},
                          error);
}

bool opencl_sweep(struct gpu_queue *base, const struct sweep_job *job, struct error *error) {
    struct opencl_queue *queue = (struct opencl_queue *)base;
    struct sweep_launch launch = job->launch;
    struct dispatch dispatch = {
        .kernel = job->kernel,
        .first_buffer = WORKSPACE,
        .buffer_count = 1,
        .launch = &launch,
        .launch_bytes = sizeof launch,
        .groups = job->groups,
        .group_threads = SWEEP_GROUP_THREADS,
    };
    bool ok = (queue->buffers[WORKSPACE] != NULL || create_buffer(queue, WORKSPACE, error)) &&
              send(queue, (struct transfer){WORKSPACE, job->at, 0, job->sent_bytes}, error);
    ok = ok && (job->kernel == NULL || enqueue(queue, &dispatch, error));
    return ok && fetch_and_wait(queue, (struct transfer){WORKSPACE, job->at, 0, job->fetched_bytes},
                                error);
}
