#include "calibrate/layers/engine.h"

#include <stdlib.h>
#include <string.h>

#include "calibrate/runtime/backends.h"

// ggml names its devices CUDA0 and Vulkan0.
static ggml_backend_dev_t find_gpu(struct arena *arena, const char *name) {
    if (starts_with(name, "cpu")) {
        return NULL;
    }
    backends_start_gpu();
    if (equals(name, "auto")) {
        return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_GPU);
    }
    const char *colon = strchr(name, ':');
    return ggml_backend_dev_by_name(
        arena_format(arena, "%.*s%s", (int)strcspn(name, ":"), name, colon ? colon + 1 : "0"));
}

static void release(void *resource) {
    struct engine *engine = resource;
    for (int thread = 0; thread < engine->threads; thread++) {
        free(engine->scratch[thread].data);
    }
    ggml_backend_free(engine->is_gpu ? engine->backend : NULL);
    ggml_backend_free(engine->cpu);
}

struct engine *engine_open(struct context *context, const char *device_name,
                           const struct device *device, int threads) {
    backends_start();
    struct engine *engine = arena_new(context->arena, struct engine, 1);
    engine->threads = threads;
    engine->device = device;
    engine->scratch = arena_new(context->arena, struct scratch, threads);
    engine->cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
    ggml_backend_set_n_threads_t set_threads = ggml_backend_reg_get_proc_address(
        ggml_backend_dev_backend_reg(ggml_backend_get_device(engine->cpu)),
        "ggml_backend_set_n_threads");
    set_threads(engine->cpu, threads);

    ggml_backend_dev_t gpu = find_gpu(context->arena, device_name);
    engine->backend = gpu == NULL ? NULL : ggml_backend_dev_init(gpu, NULL);
    engine->is_gpu = engine->backend != NULL;
    engine->backend = engine->is_gpu ? engine->backend : engine->cpu;
    arena_defer(context->arena, release, engine);
    note(context->listener, NOTE_DETAIL, "the model runs on %s",
         ggml_backend_name(engine->backend));
    return engine;
}

uint64_t engine_gpu_bytes(const struct engine *engine) {
    size_t available = 0;
    size_t total = 0;
    ggml_backend_dev_memory(ggml_backend_get_device(engine->backend), &available, &total);
    return available;
}

bool engine_fail_memory(const struct engine *engine, struct error *error) {
    return fail(error, FAULT_SYSTEM, "out of memory for one layer of the model%s",
                engine->is_gpu ? " on the GPU; try --device cpu" : "");
}

ggml_backend_buffer_t engine_allocate(const struct engine *engine, size_t size,
                                      struct error *error) {
    ggml_backend_buffer_t buffer = ggml_backend_alloc_buffer(engine->backend, size + 1);
    return buffer != NULL || engine_fail_memory(engine, error) ? buffer : NULL;
}

bool engine_check(struct engine *engine, enum ggml_status status, struct error *error) {
    if (status == GGML_STATUS_ALLOC_FAILED || engine->lacks_scratch) {
        return engine_fail_memory(engine, error);
    }
    return status == GGML_STATUS_SUCCESS ||
           fail(error, FAULT_SYSTEM, "%s failed to run the model; try --device cpu",
                ggml_backend_name(engine->backend));
}

struct ggml_tensor tensor_in(ggml_backend_buffer_t buffer, size_t offset, enum ggml_type type,
                             const int64_t shape[GGML_MAX_DIMS]) {
    struct ggml_tensor tensor = {
        .type = type,
        .buffer = buffer,
        .ne = {shape[0], shape[1], shape[2], shape[3]},
        .nb = {ggml_type_size(type), ggml_row_size(type, shape[0])},
        .data = buffer == NULL ? NULL : (char *)ggml_backend_buffer_get_base(buffer) + offset,
    };
    tensor.nb[2] = tensor.nb[1] * shape[1];
    tensor.nb[3] = tensor.nb[2] * shape[2];
    return tensor;
}
