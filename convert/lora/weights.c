#include "convert/lora/weights.h"

#include <string.h>

#include "convert/containers/rearranged.h"
#include "convert/containers/shards.h"
#include "convert/trainers/leftovers.h"

// A trainer that saves its state_dict keeps the adapter's name, "default", in every key.
static const char *const spellings[][2] = {
    {".default.", "."},
    {".token_adapter.", "."},
    {LORA_MAGNITUDE ".weight", LORA_MAGNITUDE},
};

// MLX keeps both halves transposed.
static const char *const mlx_suffixes[][2] = {
    {".lora_a", LORA_A},
    {".lora_b", LORA_B},
    {".m", LORA_MAGNITUDE},
};

// What some variants keep only to train with.
static const char *const training_parts[] = {".lora_velora_", ".lora_monteclora_"};

static const char *without_suffix(struct arena *arena, const char *name, const char *suffix) {
    return ends_with(name, suffix) ? arena_copy(arena, name, strlen(name) - strlen(suffix)) : name;
}

// NULL for a tensor that changes no weight.
static const struct stored *respelled(struct arena *arena, const struct stored *stored) {
    const char *name = without_suffix(arena, stored->name, ".default");
    for (size_t row = 0; row < COUNT_OF(training_parts); row++) {
        if (strstr(name, training_parts[row]) != NULL) {
            return NULL;
        }
    }
    for (size_t row = 0; row < COUNT_OF(spellings); row++) {
        if (strstr(name, spellings[row][0]) != NULL) {
            name = text_replace(arena, name, spellings[row][0], spellings[row][1]);
        }
    }
    for (size_t row = 0; row < COUNT_OF(mlx_suffixes); row++) {
        const char *stem = without_suffix(arena, name, mlx_suffixes[row][0]);
        if (stem != name && stored->rank <= 2 && element_dtype(stored)->bits >= 8) {
            name = arena_format(arena, "%s%s", stem, mlx_suffixes[row][1]);
            return stored->rank == 2 ? transposed_new(arena, name, stored)
                                     : stored_renamed(arena, stored, name);
        }
    }
    return name == stored->name ? stored : stored_renamed(arena, stored, name);
}

bool lora_weights_read(struct context *context, struct folder *adapter, struct tensor_set *set) {
    struct tensor_set saved = {0};
    if (!shards_read(context, adapter, WEIGHTS_ADAPTER, &saved)) {
        return false;
    }
    bool is_read = leftovers_remove(context, &saved);
    for (size_t slot = 0; is_read && slot < saved.slot_count; slot++) {
        const struct stored *stored = saved.slots[slot];
        stored = stored != NULL ? respelled(context->arena, stored) : NULL;
        if (stored != NULL && element_dtype(stored)->kind != DTYPE_IS_FLOAT) {
            is_read = fail(context->error, FAULT_INPUT, "tensor %s is %s, and should hold floats",
                           stored->name, element_dtype(stored)->name);
        }
        is_read = is_read && (stored == NULL || tensor_set_add(context, set, stored));
    }
    if (is_read && set->slot_count == 0) {
        is_read = fail(context->error, FAULT_INPUT, "it has no tensors");
    }
    return is_read || fail_within(context->error, "%s", adapter->name);
}
