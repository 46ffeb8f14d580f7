// What every driver needs.
#include <stdlib.h>

#include "core/backends/gpu.h"
#include "core/system/system.h"

void gpu_add(struct arena *arena, struct gpu_list *list, struct gpu *gpu,
             const struct gpu_driver *driver, const char *model, enum gpu_class class) {
    gpu->driver = driver;
    gpu->name = arena_format(arena, "%s:%zu", driver->name, list->count);
    gpu->model = arena_string(arena, model);
    gpu->class = class;
    pthread_mutex_init(&gpu->lock, NULL);
    for (int id = 0; id < TYPE_ID_END; id++) {
        for (int direction = 0; direction < DIRECTION_END; direction++) {
            pthread_mutex_init(&gpu->kernels[id][direction].lock, NULL);
        }
    }
    *arena_push(arena, list->items, list->count) = gpu;
}

void *gpu_open_library(struct context *context, const char *file_name) {
    void *library = system_open_library(file_name);
    if (library == NULL) {
        error_set(context->error, FAULT_SYSTEM, "%s", system_library_failure());
    }
    return library;
}

void *gpu_find_function(void *library, const char *name, struct error *error) {
    void *function = system_find_function(library, name);
    if (function == NULL) {
        error_set(error, FAULT_SYSTEM, "the driver is too old: it has no %s", name);
    }
    return function;
}

void *gpu_new_queue(struct gpu *gpu, size_t size, struct error *error) {
    struct gpu_queue *queue = calloc(1, size);
    if (queue == NULL) {
        error_set(error, FAULT_SYSTEM, "out of memory");
        return NULL;
    }
    queue->gpu = gpu;
    return queue;
}

const char *gpu_entry_name(enum direction direction) {
    return (const char *[DIRECTION_END]){"encode_blocks", "decode_blocks", "sweep"}[direction];
}

bool gpu_check_status(const struct gpu_status *texts, const char *function, int status,
                      struct error *error) {
    if (status == 0) {
        return true;
    }
    while (texts->text != NULL && texts->status != status) {
        texts++;
    }
    return fail(error, FAULT_SYSTEM, "%s (%s, error %d)",
                texts->text != NULL ? texts->text : "the driver failed", function, status);
}
