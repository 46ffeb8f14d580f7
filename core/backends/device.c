#include "core/backends/device.h"

#include <stdlib.h>

#include "core/backends/cpu/cpu.h"
#include "core/support/text.h"

// With their blocks, this many values stay in a core's own cache.
#define CPU_TASK_VALUES ((int64_t)1 << 18)

struct device {
    const char *description;
    const struct instruction_set *set;
};

struct queue {
    struct device *device;
};

struct device *device_open(struct context *context, const char *name,
                           const struct workload *workload) {
    (void)workload;
    const struct instruction_set *set = NULL;
    if (equals(name, "auto") || equals(name, "cpu")) {
        set = instruction_set_best();
    }
    for (int i = 0; starts_with(name, "cpu:") && instruction_set_at(i) != NULL; i++) {
        if (equals(name + 4, instruction_set_at(i)->name)) {
            set = instruction_set_at(i);
        }
    }
    if (set == NULL) {
        error_set(context->error, FAULT_SYSTEM, "there is no device '%s' on this machine", name);
        return NULL;
    }
    struct device *device = arena_new(context->arena, struct device, 1);
    *device = (struct device){arena_format(context->arena, "cpu:%s", set->name), set};
    return device;
}

size_t device_list(struct context *context, const char ***names) {
    size_t count = 0;
    *names = NULL;
    for (int i = 0; instruction_set_at(i) != NULL; i++) {
        const char *name = arena_format(context->arena, "cpu:%s", instruction_set_at(i)->name);
        *arena_push(context->arena, *names, count) = name;
    }
    return count;
}

const char *device_description(const struct device *device) {
    return device->description;
}

int64_t device_task_values(const struct device *device) {
    (void)device;
    return CPU_TASK_VALUES;
}

struct queue *queue_open(struct device *device, struct error *error) {
    struct queue *queue = malloc(sizeof *queue);
    if (queue == NULL) {
        error_set(error, FAULT_SYSTEM, "out of memory");
        return NULL;
    }
    queue->device = device;
    return queue;
}

void queue_close(struct queue *queue) {
    free(queue);
}

static bool check_kernel(const struct type *type, struct error *error) {
    return type_has_kernel(type) || fail(error, FAULT_USAGE, "there is no kernel for %s", type->name);
}

bool queue_encode(struct queue *queue, const struct encode_task *task, struct error *error) {
    if (!check_kernel(task->type, error)) {
        return false;
    }
    instruction_set_encode(queue->device->set, task);
    return true;
}

bool queue_decode(struct queue *queue, const struct decode_task *task, struct error *error) {
    if (!check_kernel(task->type, error)) {
        return false;
    }
    instruction_set_decode(queue->device->set, task);
    return true;
}
