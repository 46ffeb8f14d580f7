#include "convert/checkpoint.h"

#include <stdlib.h>
#include <string.h>

#include "convert/containers/onnx.h"
#include "convert/containers/shards.h"
#include "convert/lora/merge.h"
#include "convert/schemes/schemes.h"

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
}

static bool read_containers(struct context *context, struct folder *folder, const cJSON *config,
                            bool is_mistral, struct tensor_set *set) {
    if (!is_mistral && !shards_exist(folder, WEIGHTS_MODEL) && onnx_exists(folder)) {
        return onnx_read(context, folder, config, set);
    }
    return shards_read(context, folder, is_mistral ? WEIGHTS_MISTRAL : WEIGHTS_MODEL, set) &&
           (lora_check_none_left(set, context->error) ||
            fail_within(context->error, "%s", folder->name)) &&
           schemes_apply(context, folder, config, set);
}

bool checkpoint_open(struct context *context, struct folder *folder, const cJSON *config,
                     const struct checkpoint_options *options, struct checkpoint *checkpoint) {
    struct tensor_set set = {0};
    if (!read_containers(context, folder, config, options->mistral_format, &set)) {
        return false;
    }
    const enum lora_use use = options->keeps_lora_separate ? LORA_SEPARATE : LORA_MERGE;
    if (options->lora != NULL && !lora_apply(context, options->lora, use, config, &set)) {
        return false;
    }
    if (options->lora == NULL && shards_exist(folder, WEIGHTS_ADAPTER)) {
        note(context->listener, NOTE_WARNING,
             "%s also holds an adapter, which is left out; to merge it, add --lora %s",
             folder->name, folder->name);
    }
    if (!options->keeps_lora_separate) {
        schemes_note_exact_types(context, &set);
    }
    sort_tensors(context->arena, &set, checkpoint);
    return true;
}
