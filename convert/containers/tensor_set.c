#include "convert/containers/tensor_set.h"

bool tensor_set_add(struct context *context, struct tensor_set *set, const struct stored *stored) {
    const struct text name = text_of(stored->name);
    if (name.size > TENSOR_NAME_LIMIT) {
        return fail(context->error, FAULT_INPUT,
                    "the tensor name %.60s... is longer than the limit of %d bytes", name.data,
                    TENSOR_NAME_LIMIT);
    }
    const size_t slot = map_get(&set->index, name);
    if (slot != MAP_ABSENT) {
        if (set->slots[slot] != NULL) {
            return fail(context->error, FAULT_INPUT, "there are two tensors named %s", name.data);
        }
        set->slots[slot] = stored;
        return true;
    }
    if (set->slot_count == TENSOR_COUNT_LIMIT) {
        return fail(context->error, FAULT_INPUT, "there are more tensors than the limit of %zu",
                    TENSOR_COUNT_LIMIT);
    }
    map_put(context->arena, &set->index, name, set->slot_count);
    *arena_push(context->arena, set->slots, set->slot_count) = stored;
    return true;
}

const struct stored *tensor_set_get(const struct tensor_set *set, const char *name) {
    const size_t slot = map_get(&set->index, text_of(name));
    return slot == MAP_ABSENT ? NULL : set->slots[slot];
}

const struct stored *tensor_set_take(struct tensor_set *set, const char *name) {
    const size_t slot = map_get(&set->index, text_of(name));
    if (slot == MAP_ABSENT) {
        return NULL;
    }
    const struct stored *stored = set->slots[slot];
    set->slots[slot] = NULL;
    return stored;
}

bool tensor_set_replace(struct context *context, struct tensor_set *set, const char *name,
                        const struct stored *stored) {
    tensor_set_take(set, name);
    return tensor_set_add(context, set, stored);
}

struct stored *stored_renamed(struct arena *arena, const struct stored *stored, const char *name) {
    struct stored *copy = arena_copy(arena, stored, sizeof *stored);
    copy->name = name;
    return copy;
}

void tensor_set_forget(struct tensor_set *set) {
    arena_forget((void *)set->slots, set->slot_count * sizeof *set->slots);
    map_forget(&set->index);
    *set = (struct tensor_set){0};
}
