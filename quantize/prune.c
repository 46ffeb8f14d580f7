#include "quantize/prune.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "quantize/prune_keys.h"
#include "quantize/roles.h"
#include "quantize/rotation.h"

int64_t layer_set_count(const struct layer_set *set, int64_t first, int64_t end) {
    int64_t count = 0;
    for (size_t index = 0; index < set->count; index++) {
        count += set->layers[index] >= first && set->layers[index] < end;
    }
    return count;
}

bool layer_set_holds(const struct layer_set *set, int64_t layer) {
    return layer >= 0 && layer < INT64_MAX && layer_set_count(set, layer, layer + 1) > 0;
}

bool layer_set_add(struct context *context, struct layer_set *set, const char *list) {
    char *rest = arena_string(context->arena, list);
    while (rest != NULL) {
        const char *word = strsep(&rest, ",");
        word += strspn(word, " ");
        char *end = NULL;
        int64_t layer = strtoll(word, &end, 10);
        if (!isdigit((unsigned char)*word) || *end != '\0' || layer > INT32_MAX) {
            return fail(context->error, FAULT_USAGE,
                        "'%s' is not a list of layer numbers, such as 20,21,22", list);
        }
        if (!layer_set_holds(set, layer)) {
            *arena_push(context->arena, set->layers, set->count) = layer;
        }
    }
    return true;
}

static void prune_tensors(struct arena *arena, const struct layer_set *set, struct plan *plan) {
    size_t kept = 0;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        struct planned_tensor tensor = plan->tensors[index];
        int64_t layer = layer_of(tensor.name);
        if (layer_set_holds(set, layer)) {
            continue;
        }
        if (layer >= 0) {
            tensor.name =
                arena_format(arena, "blk.%" PRId64 "%s", layer - layer_set_count(set, 0, layer),
                             strchr(tensor.name + strlen("blk."), '.'));
        }
        plan->tensors[kept++] = tensor;
    }
    plan->tensor_count = kept;
}

bool prune_layers(struct context *context, const struct model *model, const struct layer_set *set,
                  struct plan *plan) {
    if (set->count == 0) {
        return true;
    }
    int64_t layer_count = layers_in(model);
    for (size_t index = 0; index < set->count; index++) {
        if (set->layers[index] >= layer_count) {
            return fail(context->error, FAULT_INPUT,
                        "cannot prune layer %" PRId64 ": there are %" PRId64 ", numbered from 0",
                        set->layers[index], layer_count);
        }
    }
    int64_t kept = layer_count - (int64_t)set->count;
    if (kept == 0) {
        return fail(context->error, FAULT_INPUT, "cannot prune every layer");
    }
    prune_tensors(context->arena, set, plan);
    relist_rotated(context->arena, model, plan);
    return prune_keys(context, set, layer_count, &plan->metadata);
}
