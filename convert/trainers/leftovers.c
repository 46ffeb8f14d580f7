#include "convert/trainers/leftovers.h"

#include <fnmatch.h>
#include <string.h>

#include "convert/trainers/names.h"

#define FSDP_PREFIX "FSDP"
#define VALUE_HEAD_SUFFIX "WithValueHead"

// Classes that hold any model. `*` at the end matches the rest.
static const char *const wrapper_classes[] = {
    "AutoModel*",        "PeftModel*",
    "LoraModel",         "FullyShardedDataParallel",
    "DataParallel",      "OptimizedModule",
    "CheckpointWrapper", "DistributedDataParallel",
    "DeepSpeedEngine",   "PolicyAndValueWrapper",
};

static bool check_gathered(const struct stored *stored, struct error *error) {
    const bool is_empty = stored_count(stored) == 0 && stored->rank == 1;
    if ((is_empty && ends_with(stored->name, ".weight")) || ends_with(stored->name, "flat_param")) {
        return fail(error, FAULT_INPUT,
                    "tensor %s is one process's shard of a model that DeepSpeed or FSDP spread "
                    "over several; save the gathered weights, with zero_to_fp32.py or FSDP's "
                    "FULL_STATE_DICT",
                    stored->name);
    }
    return true;
}

bool leftovers_remove(struct context *context, struct tensor_set *set) {
    const char *value_head = NULL;
    for (size_t slot = 0, count = set->slot_count; slot < count; slot++) {
        const struct stored *stored = set->slots[slot];
        if (stored == NULL) {
            continue;
        }
        if (!check_gathered(stored, context->error)) {
            return false;
        }
        const char *name = name_unwrapped(context->arena, stored->name);
        if (name_is_value_head(name)) {
            value_head = name;
            set->slots[slot] = NULL;
        } else if (name != stored->name && tensor_set_get(set, name) == NULL &&
                   !tensor_set_replace(context, set, stored->name,
                                       stored_renamed(context->arena, stored, name))) {
            return false;
        }
    }
    if (value_head != NULL) {
        note(context->listener, NOTE_NOTICE, "%.*s is left out: it served only in training",
             (int)strcspn(value_head, "."), value_head);
    }
    return true;
}

bool leftovers_restore_embedding(struct context *context, const char *embedding,
                                 struct tensor_set *set) {
    const struct stored *head = NULL;
    for (size_t slot = 0; slot < set->slot_count; slot++) {
        const struct stored *stored = set->slots[slot];
        if (stored == NULL) {
            continue;
        }
        if (name_is_embedding(stored->name) || ends_with(stored->name, embedding)) {
            return true;
        }
        head = ends_with(stored->name, HEAD_NAME) ? stored : head;
    }
    return head == NULL || tensor_set_replace(context, set, head->name,
                                              stored_renamed(context->arena, head, embedding));
}

// Of two members with one key, the last counts.
static const cJSON *with_member(struct arena *arena, const cJSON *object, cJSON member) {
    cJSON *copy = arena_copy(arena, object, sizeof *object);
    cJSON **end = &copy->child;
    for (const cJSON *old = object->child; old != NULL; old = old->next) {
        *end = arena_copy(arena, old, sizeof *old);
        end = &(*end)->next;
    }
    *end = arena_copy(arena, &member, sizeof member);
    return copy;
}

static bool is_wrapper_class(const char *class) {
    for (size_t row = 0; row < COUNT_OF(wrapper_classes); row++) {
        if (fnmatch(wrapper_classes[row], class, 0) == 0) {
            return true;
        }
    }
    return false;
}

const cJSON *config_without_wrapper(struct arena *arena, const cJSON *config) {
    const char *stated =
        cJSON_GetStringValue(cJSON_GetArrayItem(json_get(config, "architectures"), 0));
    if (stated == NULL) {
        return config;
    }
    const char *class = stated + (starts_with(stated, FSDP_PREFIX) ? strlen(FSDP_PREFIX) : 0);
    cJSON name = {.type = cJSON_String,
                  .valuestring = text_replace(arena, class, VALUE_HEAD_SUFFIX, "")};
    cJSON list = {.type = cJSON_NULL, .string = arena_string(arena, "architectures")};
    if (!is_wrapper_class(name.valuestring)) {
        if (equals(name.valuestring, stated)) {
            return config;
        }
        list.type = cJSON_Array;
        list.child = arena_copy(arena, &name, sizeof name);
    }
    return with_member(arena, config, list);
}

const cJSON *config_with_vocabulary(struct arena *arena, const cJSON *config, int64_t size) {
    const cJSON number = {.type = cJSON_Number,
                          .string = arena_string(arena, "vocab_size"),
                          .valuedouble = (double)size};
    return with_member(arena, config, number);
}
