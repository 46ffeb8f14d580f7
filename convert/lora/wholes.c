// PEFT saves a whole tensor for two reasons. A module in `modules_to_save` is a trained copy, which
// is tied to nothing. Any other is the base's own tensor, saved because it was resized or trained,
// and a tied matrix changes under both of its names.
#include <string.h>

#include "convert/containers/compare.h"
#include "convert/containers/dtype.h"
#include "convert/lora/parts.h"
#include "convert/lora/weights.h"
#include "convert/trainers/names.h"

// In the order in which they are applied.
enum pass {
    PASS_TWINS,
    PASS_OWN,
    PASS_COPIES,
    PASS_END
};

static const char *const wrappers[] = {".base_layer.", ".modules_to_save.", ".original_module."};

static bool is_whole(const struct stored *stored) {
    return stored != NULL && strstr(stored->name, ".lora_") == NULL &&
           !ends_with(stored->name, LORA_TOKENS);
}

static const char *bare_name(struct arena *arena, const char *name) {
    for (size_t row = 0; row < COUNT_OF(wrappers); row++) {
        while (strstr(name, wrappers[row]) != NULL) {
            name = text_replace(arena, name, wrappers[row], ".");
        }
    }
    return name;
}

static bool is_copy(const struct merge *merge, const char *saved_name) {
    struct arena *arena = merge->context->arena;
    const char *name = bare_name(arena, saved_name);
    const cJSON *module = NULL;
    cJSON_ArrayForEach(module, json_get(merge->settings.tree, "modules_to_save")) {
        if (cJSON_IsString(module) && ends_with(name, ".weight") &&
            ends_with(arena_copy(arena, name, strlen(name) - strlen(".weight")),
                      module->valuestring)) {
            return strstr(saved_name, ".original_module.") == NULL;
        }
    }
    return strstr(saved_name, ".modules_to_save.") != NULL;
}

static bool fits(const struct stored *whole, const struct stored *base) {
    const int first = name_has_token_rows(base->name) && stored_count(whole) > 0;
    for (int axis = first; axis < base->rank; axis++) {
        if (whole->shape[axis] != base->shape[axis]) {
            return false;
        }
    }
    return whole->rank == base->rank;
}

static bool put(struct merge *merge, const struct stored *whole, const struct stored *base) {
    struct context *context = merge->context;
    if (!fits(whole, base)) {
        return fail(context->error, FAULT_INPUT, "tensor %s is %s, but the base's is %s" WRONG_BASE,
                    whole->name, shape_text(context->arena, whole),
                    shape_text(context->arena, base));
    }
    if (merge->use == LORA_MERGE) {
        return base_replace(merge, stored_renamed(context->arena, whole, base->name));
    }
    // PEFT saves an adapted embedding even if it is unchanged.
    bool is_same = false;
    return stored_equal(context, whole, base, &is_same) &&
           (is_same || fail(context->error, FAULT_INPUT,
                            "it replaces %s whole, which a GGUF adapter cannot do; " MERGE_ADVICE,
                            base->name));
}

static bool apply_whole(struct merge *merge, const struct stored *whole, enum pass pass) {
    if (is_copy(merge, whole->name) != (pass == PASS_COPIES)) {
        return true;
    }
    const struct stored *base = base_require(merge, bare_name(merge->context->arena, whole->name));
    if (base == NULL) {
        return false;
    }
    if (pass == PASS_TWINS) {
        const struct stored *twin = base_twin(merge, base);
        return twin == NULL || put(merge, whole, twin);
    }
    tensor_set_take(&merge->adapter, whole->name);
    return put(merge, whole, base);
}

bool apply_wholes(struct merge *merge) {
    for (enum pass pass = 0; pass < PASS_END; pass++) {
        for (size_t slot = 0; slot < merge->adapter.slot_count; slot++) {
            const struct stored *stored = merge->adapter.slots[slot];
            if (is_whole(stored) && !apply_whole(merge, stored, pass)) {
                return false;
            }
        }
    }
    return true;
}
