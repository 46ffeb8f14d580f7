#include "convert/checkpoint.h"

#include <stdlib.h>
#include <string.h>

#include "convert/containers/shards.h"
#include "convert/differences.h"
#include "convert/lora/merge.h"
#include "convert/lora/origin.h"
#include "convert/lora/settings.h"
#include "convert/onnx/onnx.h"
#include "convert/schemes/schemes.h"
#include "convert/trainers/leftovers.h"
#include "convert/trainers/mlx.h"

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
    checkpoint->tensors = tensors;
    checkpoint->tensor_count = count;
}

static bool read_containers(struct context *context, struct folder *folder, const cJSON *config,
                            bool is_mistral, struct tensor_set *set) {
    if (!is_mistral && !shards_exist(folder, WEIGHTS_MODEL) && onnx_exists(folder)) {
        return onnx_read(context, folder, config, set);
    }
    return shards_read(context, folder, is_mistral ? WEIGHTS_MISTRAL : WEIGHTS_MODEL, set) &&
           ((lora_check_none_left(set, context->error) && leftovers_remove(context, set)) ||
            fail_within(context->error, "%s", folder->name)) &&
           schemes_apply(context, folder, config, set) &&
           (mlx_restore_layout(context, config, set) ||
            fail_within(context->error, "%s", folder->name));
}

// transformers would apply such an adapter. But trainers also leave one beside the weights that
// they merged it into, and nothing in the files tells which it is.
static bool check_no_adapter(struct context *context, const struct folder *folder,
                             const struct checkpoint_options *options) {
    if (!shards_exist(folder, WEIGHTS_ADAPTER)) {
        return true;
    }
    if (!folder_has(folder, LORA_CONFIG_FILE)) {
        note(context->listener, NOTE_NOTICE,
             "%s holds an adapter's weights without its %s; they are left out", folder->name,
             LORA_CONFIG_FILE);
        return true;
    }
    return difference_accept(context, options->accepts_differences,
                             "%s also holds an adapter, which transformers would apply; unless the "
                             "weights include it already, add --merge, or it is left out",
                             folder->name);
}

bool checkpoint_open(struct context *context, struct folder *folder, const cJSON *config,
                     const struct checkpoint_options *options, struct checkpoint *checkpoint) {
    struct tensor_set set = {0};
    *checkpoint = (struct checkpoint){0};
    if (!read_containers(context, folder, config, options->mistral_format, &set) ||
        (options->tied_embedding != NULL &&
         !leftovers_restore_embedding(context, options->tied_embedding, &set))) {
        return false;
    }
    const enum lora_use use = options->keeps_lora_separate ? LORA_SEPARATE : LORA_MERGE;
    const bool is_adapted =
        options->lora == NULL ? check_no_adapter(context, folder, options)
                              : (options->lora == folder ||
                                 adapter_origin_compare(context, options->lora, folder, config)) &&
                                    lora_apply(context, options->lora, use, config, &set,
                                               &checkpoint->new_token_count);
    if (!is_adapted) {
        return false;
    }
    if (!options->keeps_lora_separate) {
        schemes_note_exact_types(context, &set);
    }
    sort_tensors(context->arena, &set, checkpoint);
    return true;
}
