#include "calibrate/layers/engine.h"

#include <stdlib.h>
#include <string.h>

#include "calibrate/runtime/backends.h"
#include "core/support/numbers.h"

// "auto" prefers the first.
static const struct module {
    const char *interface;
    bool multiplies_in_f16;
} modules[] = {
    {"cuda", false},
    {"vulkan", true},
};

// ggml's list leaves out some of Vulkan's devices, so a GPU's model counts before its number.
static ggml_backend_dev_t find_gpu(const struct module *module, const char *name,
                                   const struct device *device) {
    bool is_automatic = equals(name, "auto");
    ggml_backend_reg_t loaded = is_automatic || starts_with(name, module->interface)
                                    ? backends_start_gpu(module->interface)
                                    : NULL;
    const char *colon = strchr(name, ':');
    size_t number = colon == NULL ? 0 : strtoul(colon + 1, NULL, 10);
    ggml_backend_dev_t best = NULL;
    int best_rank = 0;
    for (size_t index = 0; loaded != NULL && index < ggml_backend_reg_dev_count(loaded); index++) {
        ggml_backend_dev_t gpu = ggml_backend_reg_dev_get(loaded, index);
        bool has_model =
            strstr(device_description(device), ggml_backend_dev_description(gpu)) != NULL;
        int rank = is_automatic ? ggml_backend_dev_type(gpu) == GGML_BACKEND_DEVICE_TYPE_GPU
                                : 2 * has_model + (index == number);
        best = rank > best_rank ? gpu : best;
        best_rank = MAX(rank, best_rank);
    }
    return best;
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

    for (size_t index = 0; !engine->is_gpu && index < COUNT_OF(modules); index++) {
        ggml_backend_dev_t gpu = find_gpu(&modules[index], device_name, device);
        engine->backend = gpu == NULL ? NULL : ggml_backend_dev_init(gpu, NULL);
        engine->is_gpu = engine->backend != NULL;
        engine->multiplies_in_f16 = engine->is_gpu && modules[index].multiplies_in_f16;
    }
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
