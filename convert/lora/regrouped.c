#include "convert/lora/regrouped.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "convert/containers/dtype.h"

// A layer has two, and the stream may be at work on two layers.
#define KEPT_TENSORS 4

struct regrouping {
    pthread_mutex_t lock;
    struct kept {
        const struct stored *array;
        uint8_t *data; // in the file's order
    } kept[KEPT_TENSORS];
    size_t next; // the oldest
};

struct regrouped {
    struct bytes bytes;
    struct regrouping *regrouping;
    const struct stored *array;
    uint64_t experts;
};

static void release(void *resource) {
    struct regrouping *regrouping = resource;
    for (size_t index = 0; index < KEPT_TENSORS; index++) {
        free(regrouping->kept[index].data);
    }
    pthread_mutex_destroy(&regrouping->lock);
}

struct regrouping *regrouping_new(struct arena *arena) {
    struct regrouping *regrouping = arena_new(arena, struct regrouping, 1);
    pthread_mutex_init(&regrouping->lock, NULL);
    arena_defer(arena, release, regrouping);
    return regrouping;
}

// The caller holds the lock.
static const uint8_t *data_of(struct regrouping *regrouping, const struct stored *array,
                              struct error *error) {
    for (size_t index = 0; index < KEPT_TENSORS; index++) {
        if (regrouping->kept[index].array == array) {
            return regrouping->kept[index].data;
        }
    }
    struct kept *kept = &regrouping->kept[regrouping->next++ % KEPT_TENSORS];
    free(kept->data);
    *kept = (struct kept){.data = malloc(array_size(array))};
    if (kept->data == NULL) {
        error_set(error, FAULT_SYSTEM, "out of memory");
        return NULL;
    }
    if (!bytes_read(array->bytes, array->offset, array_size(array), kept->data, error)) {
        return NULL;
    }
    kept->array = array;
    return kept->data;
}

// Encodings ask for whole elements.
static bool read_regrouped(struct bytes *bytes, uint64_t offset, size_t size, void *out,
                           struct error *error) {
    const struct regrouped *regrouped = (const struct regrouped *)bytes;
    const size_t element_size = (size_t)array_dtype(regrouped->array)->bits / 8;
    const uint64_t each = (uint64_t)stored_count(regrouped->array) / regrouped->experts;
    pthread_mutex_lock(&regrouped->regrouping->lock);
    const uint8_t *data = data_of(regrouped->regrouping, regrouped->array, error);
    for (size_t done = 0; data != NULL && done < size; done += element_size) {
        const uint64_t element = (offset + done) / element_size;
        const uint64_t place = element % each * regrouped->experts + element / each;
        memcpy((uint8_t *)out + done, data + place * element_size, element_size);
    }
    pthread_mutex_unlock(&regrouped->regrouping->lock);
    return data != NULL;
}

struct stored *regrouped_new(struct arena *arena, struct regrouping *regrouping,
                             const struct stored *b, int64_t experts) {
    static const struct bytes_methods methods = {.read = read_regrouped};
    struct regrouped *regrouped = arena_new(arena, struct regrouped, 1);
    *regrouped = (struct regrouped){
        .bytes = {.methods = &methods,
                  .name = b->bytes->name,
                  .size = array_size(b),
                  .identity = b->bytes->identity},
        .regrouping = regrouping,
        .array = b,
        .experts = (uint64_t)experts,
    };
    const struct stored place = {
        .name = b->name,
        .rank = 3,
        .shape = {experts, b->shape[0], b->shape[1] / experts},
        .bytes = &regrouped->bytes,
    };
    return array_new(arena, place, array_dtype(b));
}
