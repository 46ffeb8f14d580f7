// Finds devices by name, and chooses one for "auto".
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/backends/device_parts.h"
#include "core/support/clock.h"
#include "core/support/numbers.h"
#include "core/support/text.h"

// Written by backends.mk: CUDA_DRIVER, VULKAN_DRIVER and OPENCL_DRIVER.
#include "kernel_list.h"

// A GPU takes about half of this to start.
#define SECONDS_WORTH_A_GPU 1.0
// A named GPU does all of a smaller workload itself, so that a short run can be used to try it.
#define VALUES_WORTH_A_HEAD_START ((int64_t)1 << 30)
// Of error feedback, on one core.
#define PRODUCTS_PER_SECOND 2e10

// "auto" prefers the first.
static const struct interface {
    const char *name;
    const struct gpu_driver *driver; // NULL if it is left out of this build
} interfaces[] = {
    {"cuda", CUDA_DRIVER},
    {"vulkan", VULKAN_DRIVER},
    {"opencl", OPENCL_DRIVER},
};

static const char *const instruction_set_names[] = {"sse2", "avx2", "avx512", "neon"};

static bool find_gpus(struct context *context, const struct interface *interface,
                      struct gpu_list *list) {
    *list = (struct gpu_list){0};
    if (interface->driver == NULL) {
        return fail(context->error, FAULT_SYSTEM, "this build has no %s back end", interface->name);
    }
    if (!interface->driver->find(context, list)) {
        return false;
    }
    if (list->count == 0 && list->unfit_model != NULL) {
        return fail(context->error, FAULT_SYSTEM,
                    "the driver of %s is too old, or does not promise exact arithmetic",
                    list->unfit_model);
    }
    return list->count > 0 || fail(context->error, FAULT_SYSTEM, "the driver found no GPU");
}

// For when finding none is no error.
static struct gpu_list find_any_gpus(struct context *context, const struct interface *interface) {
    struct error error;
    struct context quiet = {context->arena, &error, context->listener};
    struct gpu_list list;
    if (!find_gpus(&quiet, interface, &list)) {
        note(context->listener, NOTE_DETAIL, "no %s device: %s", interface->name, error.message);
        list.count = 0;
    }
    return list;
}

static void keep_best_class(struct gpu_list *list) {
    enum gpu_class best = GPU_SOFTWARE;
    for (size_t i = 0; i < list->count; i++) {
        best = MAX(best, list->items[i]->class);
    }
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i]->class == best) {
            list->items[kept++] = list->items[i];
        }
    }
    list->count = kept;
}

// Whether the workload has the type, and `device` would encode it on a GPU.
static bool is_gpu_work(const struct device *device, const struct workload *workload, int id) {
    const struct type *type = type_of(id);
    return workload != NULL && workload->values[id] > 0 && type != NULL &&
           goes_to_gpu(device, type) && type_has_kernel(type);
}

// The quicker of two tries, since the first also loads the code.
static double cpu_seconds_per_value(const struct type *type) {
    enum {
        COUNT = 4096
    };
    float values[COUNT];
    float blocks[COUNT];
    for (int i = 0; i < COUNT; i++) {
        values[i] = (float)(i * i % 251 - i * 7 % 241);
    }
    double seconds[2];
    for (int i = 0; i < 2; i++) {
        double start = clock_thread_seconds();
        cpu_encode(&(struct encode_task){type_of(TYPE_F32), values, 1, COUNT, NULL, EFFORT_DEFAULT,
                                         type, blocks});
        seconds[i] = clock_thread_seconds() - start;
    }
    return MIN(seconds[0], seconds[1]) / COUNT;
}

// A scheduler hands out GPUs through these. Vulkan and OpenCL may not heed them, and would take
// everyone's.
static bool is_rationed(const struct interface *interface) {
    return !equals(interface->name, "cuda") &&
           (getenv("CUDA_VISIBLE_DEVICES") != NULL || getenv("ROCR_VISIBLE_DEVICES") != NULL ||
            getenv("HIP_VISIBLE_DEVICES") != NULL);
}

static void choose_automatically(struct context *context, const struct workload *workload,
                                 struct device *device) {
    device->is_automatic = true;
    double seconds = workload == NULL ? 0
                                      : workload->feedback_products / PRODUCTS_PER_SECOND /
                                            (workload->threads > 1 ? workload->threads : 1);
    for (int id = 0; id < TYPE_ID_END; id++) {
        if (is_gpu_work(device, workload, id)) {
            seconds += cpu_seconds_per_value(type_of(id)) * (double)workload->values[id] /
                       MAX(workload->threads, 1);
        }
    }
    for (size_t i = 0; i < COUNT_OF(interfaces) && seconds >= SECONDS_WORTH_A_GPU; i++) {
        if (is_rationed(&interfaces[i])) {
            continue;
        }
        struct gpu_list list = find_any_gpus(context, &interfaces[i]);
        keep_best_class(&list);
        if (list.count > 0 && list.items[0]->class != GPU_SOFTWARE) {
            device->gpus = list;
            return;
        }
    }
}

static bool fail_malformed(struct error *error, const char *name) {
    return fail(error, FAULT_USAGE,
                "'%s' is not a device; use auto, cpu, cpu:sse2, cpu:avx2, cpu:avx512, cpu:neon, "
                "cuda[:N], vulkan[:N] or opencl[:N]",
                name);
}

static bool choose_instruction_set(struct error *error, const char *name, struct device *device) {
    const char *wanted = name + strlen("cpu:");
    for (int i = 0; instruction_set_at(i) != NULL; i++) {
        if (equals(wanted, instruction_set_at(i)->name)) {
            device->set = instruction_set_at(i);
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(instruction_set_names); i++) {
        if (equals(wanted, instruction_set_names[i])) {
            return fail(error, FAULT_SYSTEM, "there is no device %s here; use cpu:%s", name,
                        device->set->name);
        }
    }
    return fail_malformed(error, name);
}

static bool choose_gpus(struct context *context, const struct interface *interface,
                        const char *name, struct device *device) {
    const char *number = name + strlen(interface->name);
    bool has_number = number[0] == ':' && isdigit((unsigned char)number[1]) &&
                      number[1 + strspn(number + 1, "0123456789")] == '\0';
    if (number[0] != '\0' && !has_number) {
        return fail_malformed(context->error, name);
    }
    struct gpu_list *list = &device->gpus;
    if (!find_gpus(context, interface, list)) {
        error_append(context->error, "; use --device auto or cpu");
        return fail_within(context->error, "there is no device %s here", name);
    }
    if (!has_number) {
        keep_best_class(list);
        return true;
    }
    unsigned long index = strtoul(number + 1, NULL, 10);
    if (index >= list->count) {
        return fail(context->error, FAULT_SYSTEM, "there is no device %s here; the last is %s",
                    name, list->items[list->count - 1]->name);
    }
    *list = (struct gpu_list){.items = list->items + index, .count = 1};
    return true;
}

static bool choose(struct context *context, const char *name, const struct workload *workload,
                   struct device *device) {
    if (equals(name, "auto")) {
        choose_automatically(context, workload, device);
        return true;
    }
    if (starts_with(name, "cpu:")) {
        return choose_instruction_set(context->error, name, device);
    }
    for (size_t i = 0; i < COUNT_OF(interfaces); i++) {
        if (starts_with(name, interfaces[i].name)) {
            return choose_gpus(context, &interfaces[i], name, device);
        }
    }
    return equals(name, "cpu") || fail_malformed(context->error, name);
}

static const char *describe(struct arena *arena, const struct device *device) {
    if (device->gpus.count == 0) {
        return arena_format(arena, "cpu:%s", device->set->name);
    }
    const char *description = "";
    for (size_t i = 0; i < device->gpus.count; i++) {
        const struct gpu *gpu = device->gpus.items[i];
        description = arena_format(arena, "%s%s%s (%s)", description, i > 0 ? ", " : "", gpu->name,
                                   gpu->model);
    }
    return description;
}

static void prepare_gpus(struct arena *arena, const struct workload *workload,
                         struct device *device) {
    int64_t values = 0;
    for (int id = 0; id < TYPE_ID_END; id++) {
        values += is_gpu_work(device, workload, id) ? workload->values[id] : 0;
    }
    for (int id = 0; id < TYPE_ID_END; id++) {
        for (size_t i = 0; i < device->gpus.count && is_gpu_work(device, workload, id); i++) {
            gpu_prepare_in_background(arena, device->gpus.items[i], type_of(id));
            device->has_head_start[id] = values >= VALUES_WORTH_A_HEAD_START;
        }
    }
}

struct device *device_open(struct context *context, const char *name,
                           const struct workload *workload) {
    struct device *device = arena_new(context->arena, struct device, 1);
    device->set = instruction_set_best();
    device->listener = context->listener;
    if (!choose(context, name, workload, device)) {
        return NULL;
    }
    device->description = describe(context->arena, device);
    device->is_failure_told = arena_new(context->arena, atomic_bool, device->gpus.count);
    prepare_gpus(context->arena, workload, device);
    return device;
}

size_t device_list(struct context *context, const char ***names) {
    size_t count = 0;
    *names = NULL;
    for (int i = 0; instruction_set_at(i) != NULL; i++) {
        const char *name = arena_format(context->arena, "cpu:%s", instruction_set_at(i)->name);
        *arena_push(context->arena, *names, count) = name;
    }
    for (size_t i = 0; i < COUNT_OF(interfaces); i++) {
        struct gpu_list list = find_any_gpus(context, &interfaces[i]);
        for (size_t j = 0; j < list.count; j++) {
            *arena_push(context->arena, *names, count) = list.items[j]->name;
        }
    }
    return count;
}

const char *device_description(const struct device *device) {
    return device->description;
}

void device_multiply(const struct device *device, const struct product_task *task) {
    device->set->products->multiply(task);
}

int64_t device_task_values(const struct device *device) {
    return device->gpus.count > 0 ? GPU_SOURCE_BYTES / type_of(TYPE_BF16)->block_bytes
                                  : CPU_TASK_VALUES;
}
