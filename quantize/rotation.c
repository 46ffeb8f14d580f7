#include "quantize/rotation.h"

#define ROTATION_PREFIX "prism.hadamard."
#define MATRICES_KEY ROTATION_PREFIX "weight_names"
#define TABLES_KEY ROTATION_PREFIX "inverse_weight_names"

bool model_is_rotated(const struct model *model) {
    return metadata_get(&model->metadata, ROTATION_PREFIX "version") != NULL;
}

static bool list_holds(const struct model *model, const char *key, const char *name) {
    const struct value *list = metadata_get(&model->metadata, key);
    struct text item;
    for (size_t index = 0; value_text(list, index, &item); index++) {
        if (text_equals(item, text_of(name))) {
            return true;
        }
    }
    return false;
}

bool is_listed_as_rotated(const struct model *model, const char *name) {
    return list_holds(model, MATRICES_KEY, name) || list_holds(model, TABLES_KEY, name);
}

void relist_rotated(struct arena *arena, const struct model *model, struct plan *plan) {
    struct text *names = NULL;
    size_t count = 0;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        if (list_holds(model, MATRICES_KEY, plan->tensors[index].source->name)) {
            *arena_push(arena, names, count) = text_of(plan->tensors[index].name);
        }
    }
    if (count > 0) {
        metadata_set_array(arena, &plan->metadata, MATRICES_KEY, VALUE_STRING, names, count);
    }
}
