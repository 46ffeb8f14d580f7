// Finds and starts OpenCL 1.2 devices, and has their drivers compile the kernels from source.
#include "core/backends/opencl/opencl.h"

#include <stdlib.h>
#include <string.h>

#include "core/backends/embed.h"
#include "core/support/numbers.h"
#include "core/system/system.h"

#define EMBED_SOURCE(kernel, id, unused) EMBED(opencl_##kernel, "opencl/" #kernel ".cl")
EACH_KERNEL(EMBED_SOURCE, )
EMBED(opencl_sweeper, "opencl/sweep.cl")
#define SOURCE_ROW(kernel, id, unused) [id] = opencl_##kernel##_start,
static const char *const source_of_type[TYPE_ID_END] = {EACH_KERNEL(SOURCE_ROW, )};

// The results are the same with denormals or without, and some GPUs are quicker without.
#define BUILD_OPTIONS "-cl-std=CL1.2 -cl-denorms-are-zero -w"
#define MOST_LISTED 64U

static const struct gpu_status status_texts[] = {
    {OPENCL_MEM_OBJECT_ALLOCATION_FAILURE, "out of GPU memory"},
    {OPENCL_OUT_OF_RESOURCES, "out of GPU resources"},
    {OPENCL_OUT_OF_HOST_MEMORY, "out of memory"},
    {OPENCL_BUILD_PROGRAM_FAILURE, "the driver cannot compile a kernel"},
    {OPENCL_PLATFORM_NOT_FOUND_KHR, "no OpenCL driver is installed"},
    {0, NULL},
};

bool opencl_check(const char *function, int status, struct error *error) {
    return gpu_check_status(status_texts, function, status, error);
}

static bool load_library(struct context *context, struct opencl_library *library) {
    void *handle = gpu_open_library(context, OPENCL_LIBRARY);
    bool ok = handle != NULL;
#define LOAD_FUNCTION(result, name, ...)                                                           \
    ok = ok && (library->name = gpu_find_function(handle, #name, context->error)) != NULL;
    EACH_OPENCL_FUNCTION(LOAD_FUNCTION)
    return ok;
}

static void release_gpu(void *resource) {
    const struct opencl_gpu *gpu = resource;
    for (int id = 0; id < TYPE_ID_END; id++) {
        for (int direction = 0; direction < DIRECTION_END; direction++) {
            if (gpu->kernels[id][direction].program != NULL) {
                gpu->library->clReleaseProgram(gpu->kernels[id][direction].program);
            }
        }
    }
    if (gpu->context != NULL) {
        gpu->library->clReleaseContext(gpu->context);
    }
}

// A truth value or a set of flags; 0 if the driver does not say. Hosts are little-endian.
static uint64_t property(const struct opencl_gpu *gpu, uint32_t name) {
    uint64_t value = 0;
    gpu->library->clGetDeviceInfo(gpu->device, name, sizeof value, &value, NULL);
    return value;
}

// OpenCL's embedded profile may lack a compiler, and may round toward zero.
static bool can_run_kernels(const struct opencl_gpu *gpu) {
    uint64_t needed = OPENCL_FP_ROUND_TO_NEAREST | OPENCL_FP_INF_NAN;
    return property(gpu, OPENCL_DEVICE_AVAILABLE) && property(gpu, OPENCL_DEVICE_ENDIAN_LITTLE) &&
           property(gpu, OPENCL_DEVICE_COMPILER_AVAILABLE) &&
           (property(gpu, OPENCL_DEVICE_SINGLE_FP_CONFIG) & needed) == needed;
}

static enum gpu_class class_of(const struct opencl_gpu *gpu) {
    if ((property(gpu, OPENCL_DEVICE_TYPE) & OPENCL_DEVICE_TYPE_CPU) != 0) {
        return GPU_SOFTWARE;
    }
    return property(gpu, OPENCL_DEVICE_HOST_UNIFIED_MEMORY) ? GPU_INTEGRATED : GPU_DISCRETE;
}

// A platform is one vendor's driver. One that has no device, or fails, must not hide the others.
static void add_platform(struct arena *arena, const struct opencl_library *library,
                         opencl_handle platform, struct gpu_list *list) {
    opencl_handle devices[MOST_LISTED];
    uint32_t count = 0;
    if (library->clGetDeviceIDs(platform, OPENCL_DEVICE_TYPE_GPU | OPENCL_DEVICE_TYPE_CPU,
                                MOST_LISTED, devices, &count) != OPENCL_SUCCESS) {
        return;
    }
    for (uint32_t i = 0; i < MIN(count, MOST_LISTED); i++) {
        struct opencl_gpu *gpu = arena_new(arena, struct opencl_gpu, 1);
        gpu->library = library;
        gpu->platform = platform;
        gpu->device = devices[i];
        char model[256] = "";
        library->clGetDeviceInfo(gpu->device, OPENCL_DEVICE_NAME, sizeof model - 1, model, NULL);
        if (can_run_kernels(gpu)) {
            gpu_add(arena, list, &gpu->gpu, &opencl_driver, model, class_of(gpu));
            arena_defer(arena, release_gpu, gpu);
        } else {
            list->unfit_model = arena_string(arena, model);
        }
    }
}

static bool find(struct context *context, struct gpu_list *list) {
    struct opencl_library *library = arena_new(context->arena, struct opencl_library, 1);
    opencl_handle platforms[MOST_LISTED];
    uint32_t count = 0;
    if (!load_library(context, library) ||
        !OPENCL_CALL(library, context->error, clGetPlatformIDs, MOST_LISTED, platforms, &count)) {
        return false;
    }
    for (uint32_t i = 0; i < MIN(count, MOST_LISTED); i++) {
        add_platform(context->arena, library, platforms[i], list);
    }
    return true;
}

static bool start(struct gpu *base, struct error *error) {
    struct opencl_gpu *gpu = (struct opencl_gpu *)base;
    intptr_t properties[] = {OPENCL_CONTEXT_PLATFORM, (intptr_t)gpu->platform, 0};
    return OPENCL_MAKE(gpu->library, error, gpu->context, clCreateContext, properties, 1,
                       &gpu->device, NULL, NULL);
}

static void append_build_log(const struct opencl_gpu *gpu, opencl_handle program,
                             struct error *error) {
    size_t size = 0;
    gpu->library->clGetProgramBuildInfo(program, gpu->device, OPENCL_PROGRAM_BUILD_LOG, 0, NULL,
                                        &size);
    char *log = calloc(size + 1, 1);
    if (log != NULL) {
        gpu->library->clGetProgramBuildInfo(program, gpu->device, OPENCL_PROGRAM_BUILD_LOG, size,
                                            log, NULL);
        const char *line = log + strspn(log, "\n");
        error_append(error, ": %.*s", (int)MIN(strcspn(line, "\n"), (size_t)200), line);
    }
    free(log);
}

// Most drivers cache what they compile on disk.
static void *compile(struct gpu *base, const struct type *type, enum direction direction,
                     struct error *error) {
    struct opencl_gpu *gpu = (struct opencl_gpu *)base;
    struct opencl_kernel *kernel = &gpu->kernels[type->id][direction];
    const char *source = direction == SWEEPING ? opencl_sweeper_start : source_of_type[type->id];
    kernel->entry = gpu_entry_name(direction);
    if (!OPENCL_MAKE(gpu->library, error, kernel->program, clCreateProgramWithSource, gpu->context,
                     1, &source, NULL)) {
        return NULL;
    }
    if (!OPENCL_CALL(gpu->library, error, clBuildProgram, kernel->program, 1, &gpu->device,
                     BUILD_OPTIONS, NULL, NULL)) {
        append_build_log(gpu, kernel->program, error);
        return NULL;
    }
    return kernel;
}

const struct gpu_driver opencl_driver = {
    "opencl",           find,       start,       compile, opencl_open_queue,
    opencl_close_queue, opencl_run, opencl_sweep};
