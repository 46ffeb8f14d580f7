#include "convert/checkpoint.h"

#include <stdlib.h>
#include <string.h>

#include "convert/containers/shards.h"

static int compare_names(const void *left, const void *right) {
    const struct stored *const *a = left;
    const struct stored *const *b = right;
    return strcmp((*a)->name, (*b)->name);
}

static void sort_tensors(struct arena *arena, const struct tensor_set *set,
                         struct checkpoint *checkpoint) {
    const struct stored **tensors = arena_new(arena, const struct stored *, set->slot_count + 1);
    size_t count = 0;
    for (size_t slot = 0; slot < set->slot_count; slot++) {
        if (set->slots[slot] != NULL) {
            tensors[count++] = set->slots[slot];
        }
    }
    qsort(tensors, count, sizeof *tensors, compare_names);
    *checkpoint = (struct checkpoint){.tensors = tensors, .tensor_count = count};
    for (size_t index = 0; index < count; index++) {
        map_put(arena, &checkpoint->index, text_of(tensors[index]->name), index);
    }
}

bool checkpoint_open(struct context *context, struct folder *folder, const cJSON *config,
                     const struct checkpoint_options *options, struct checkpoint *checkpoint) {
    if (options->lora != NULL || json_get(config, "quantization_config") != NULL) {
        return fail(context->error, FAULT_INPUT, "%s: only unquantized, whole models can be read",
                    folder->name);
    }
    struct tensor_set set = {0};
    if (!shards_read(context, folder, options->mistral_format ? WEIGHTS_MISTRAL : WEIGHTS_MODEL,
                     &set)) {
        return false;
    }
    sort_tensors(context->arena, &set, checkpoint);
    return true;
}

const struct stored *checkpoint_tensor(const struct checkpoint *checkpoint, const char *name) {
    const size_t index = map_get(&checkpoint->index, text_of(name));
    return index == MAP_ABSENT ? NULL : checkpoint->tensors[index];
}
