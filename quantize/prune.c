#include "quantize/prune.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "quantize/roles.h"

// The ends of the keys whose arrays have an item for each layer.
static const char *const per_layer_keys[] = {
    "attention.head_count",
    "attention.head_count_kv",
    "attention.sliding_window_pattern",
    "feed_forward_length",
    "swiglu_clamp_exp",
    "swiglu_clamp_shexp",
    "activation_sparsity_scale",
    "xielu.alpha_n",
    "xielu.alpha_p",
    "xielu.beta",
    "xielu.eps",
};

// Keys that count the first or the last layers.
static const struct {
    const char *key;
    bool counts_last;
} counting_keys[] = {
    {"block_count", false},
    {"leading_dense_block_count", false},
    {"nextn_predict_layers", true},
    {"attention.shared_kv_layers", true},
};

// Keys that make a layer's kind depend on its number.
static const char *const periodic_keys[] = {
    "full_attention_interval",
    "interleave_moe_layer_step",
    "moe_every_n_layers",
    "attention.sliding_window",
};

// How many of the set lie in [first, end).
static int64_t count_between(const struct layer_set *set, int64_t first, int64_t end) {
    int64_t count = 0;
    for (size_t index = 0; index < set->count; index++) {
        count += set->layers[index] >= first && set->layers[index] < end;
    }
    return count;
}

static bool holds(const struct layer_set *set, int64_t layer) {
    return count_between(set, layer, layer + 1) > 0;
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
        if (!holds(set, layer)) {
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
        if (holds(set, layer)) {
            continue;
        }
        if (layer >= 0) {
            tensor.name =
                arena_format(arena, "blk.%" PRId64 "%s", layer - count_between(set, 0, layer),
                             strchr(tensor.name + strlen("blk."), '.'));
        }
        plan->tensors[kept++] = tensor;
    }
    plan->tensor_count = kept;
}

static void prune_array(struct arena *arena, const struct layer_set *set, struct value *array) {
    size_t item_size = value_item_size(array->type);
    char *items = arena_array(arena, array->count, item_size);
    size_t kept = 0;
    for (size_t layer = 0; layer < array->count; layer++) {
        if (!holds(set, (int64_t)layer)) {
            memcpy(items + kept++ * item_size, (const char *)array->items + layer * item_size,
                   item_size);
        }
    }
    array->items = items;
    array->count = kept;
}

static void prune_keys(struct arena *arena, const struct layer_set *set, int64_t layer_count,
                       struct metadata *metadata) {
    for (size_t index = 0; index < metadata->count; index++) {
        struct metadata_entry *entry = &metadata->entries[index];
        for (size_t key = 0; key < COUNT_OF(per_layer_keys); key++) {
            if (ends_with(entry->key, per_layer_keys[key]) && entry->value.is_array &&
                entry->value.count == (size_t)layer_count) {
                prune_array(arena, set, &entry->value);
            }
        }
    }
    const char *architecture = metadata_string(metadata, "general.architecture", "");
    for (size_t index = 0; index < COUNT_OF(counting_keys); index++) {
        const char *key = arena_format(arena, "%s.%s", architecture, counting_keys[index].key);
        int64_t count = metadata_integer(metadata, key, 0);
        if (count > 0 && count <= INT32_MAX) {
            int64_t first = counting_keys[index].counts_last ? layer_count - count : 0;
            count -= count_between(set, first, first + count);
            metadata_set_u32(arena, metadata, key, (uint32_t)count);
        }
    }
}

static void warn_of_periodic_layers(struct context *context, const struct model *model) {
    const struct value *pattern =
        model_architecture_value(model, "attention.sliding_window_pattern");
    for (size_t index = 0; index < COUNT_OF(periodic_keys); index++) {
        if (model_architecture_value(model, periodic_keys[index]) != NULL &&
            (pattern == NULL || !pattern->is_array)) {
            note(context->listener, NOTE_WARNING,
                 "the model sets %s, so llama.cpp may tell a layer's kind by its number, which "
                 "pruning changes; remove whole periods, or the last layers",
                 periodic_keys[index]);
            return;
        }
    }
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
    if (count_between(set, 0, kept) > 0) {
        warn_of_periodic_layers(context, model);
    }
    prune_tensors(context->arena, set, plan);
    prune_keys(context->arena, set, layer_count, &plan->metadata);
    return true;
}
