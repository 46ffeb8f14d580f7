#include "quantize/prune.h"

#include <inttypes.h>
#include <string.h>

#include "quantize/prune_keys.h"
#include "quantize/roles.h"
#include "quantize/rotation.h"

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
