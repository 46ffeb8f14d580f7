#include "quantize/prune_keys.h"

#include <inttypes.h>
#include <string.h>

#include "core/support/pattern.h"

// Rows leave out the fields that they do not need.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define WINDOW "attention.sliding_window_pattern"
#define MOST_LAYERS 4096
#define WHOLE_PERIODS "remove whole periods of %" PRId64 " layers, or the last layers"

// An array of the model that is as long as its layers has an item for each, unless it is one of
// these.
#define OTHER_ARRAYS                                                                               \
    "@(rope.dimension_sections|classifier.*|decision.*|adapters.*|ple.*|engram.*|mudd.*|"          \
    "final_logit_*|target_layers|*source_layers|posnet.*|convnext.*|vision.*|audio.*)"

// Arrays whose items are the numbers of layers.
static const char *const referring_keys[] = {"attention.kv_source_layers",
                                             "attention.indexer.source_layers", "ple.layers"};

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

// One layer in each period is of another kind. llama.cpp takes the period from a key or from the
// architecture, and for some kinds it also takes a list, with true for the usual kind.
static const struct period {
    const char *architectures; // a shell pattern
    const char *key;           // or NULL
    int64_t usual;             // without the key; 0 if there is then no period
    int64_t place;             // of the odd layer in its period; -1 for the last
    const char *list;          // or NULL
    const char *needs;         // a key without which there is no period, or NULL
} periods[] = {
    {"@(gemma2|gpt-oss)", WINDOW, 2, -1, WINDOW},
    {"gemma3n", WINDOW, 5, -1, WINDOW},
    {"@(gemma3|gemma-embedding)", WINDOW, 6, -1, WINDOW, "attention.sliding_window"},
    {"@(cohere2|olmo2|exaone4|exaone-moe|afmoe)", WINDOW, 4, -1, WINDOW,
     "attention.sliding_window"},
    {"modern-bert", WINDOW, 3, 0, WINDOW},
    {"@(qwen35*|qwen3next)", "full_attention_interval", 4, -1, "attention.recurrent_layers"},
    {"*", "interleave_moe_layer_step", 0, -1},
    {"*", "moe_every_n_layers", 0, 1},
    {"@(llama4|smollm3|afmoe)", NULL, 4, -1}, // the layers without rope
};

struct pruning {
    struct context *context;
    const struct layer_set *set;
    int64_t layers;
    int64_t main_layers; // without those that predict further tokens
    struct metadata *metadata;
    const char *architecture;
};

static const char *key_named(const struct pruning *pruning, const char *name) {
    return arena_format(pruning->context->arena, "%s.%s", pruning->architecture, name);
}

static const struct value *value_named(const struct pruning *pruning, const char *name) {
    return name == NULL ? NULL : metadata_get(pruning->metadata, key_named(pruning, name));
}

static bool is_odd(const struct period *period, int64_t length, int64_t layer) {
    return layer % length == (period->place < 0 ? length - 1 : period->place);
}

static bool shifts_period(const struct pruning *pruning, const struct period *period,
                          int64_t length) {
    for (int64_t layer = 0, kept = 0; layer < pruning->main_layers; layer++) {
        if (!layer_set_holds(pruning->set, layer) &&
            is_odd(period, length, layer) != is_odd(period, length, kept++)) {
            return true;
        }
    }
    return false;
}

// Spells out a period that pruning would shift, for `prune_arrays` to prune.
static bool keep_period(const struct pruning *pruning, const struct period *period) {
    const struct value *list = value_named(pruning, period->list);
    int64_t length = period->usual;
    value_integer(value_named(pruning, period->key), 0, &length);
    if (!wildcard_matches(period->architectures, pruning->architecture) ||
        (list != NULL && list->is_array) || length < 2 ||
        (period->needs != NULL && value_named(pruning, period->needs) == NULL) ||
        !shifts_period(pruning, period, length)) {
        return true;
    }
    if (period->list == NULL) {
        return fail(pruning->context->error, FAULT_INPUT,
                    "llama.cpp tells the kind of a layer of %s by its number, which this would "
                    "change; " WHOLE_PERIODS,
                    pruning->architecture, length);
    }
    uint8_t *flags = arena_new(pruning->context->arena, uint8_t, pruning->layers);
    for (int64_t layer = 0; layer < pruning->main_layers; layer++) {
        flags[layer] = !is_odd(period, length, layer);
    }
    metadata_set_array(pruning->context->arena, pruning->metadata, key_named(pruning, period->list),
                       VALUE_BOOL, flags, (size_t)pruning->layers);
    note(pruning->context->listener, NOTE_NOTICE,
         "the layers' kinds no longer repeat, so the file lists them, which needs llama.cpp 1.0; "
         "for earlier builds, " WHOLE_PERIODS,
         length);
    return true;
}

static bool renumber(const struct pruning *pruning, const char *name) {
    const struct value *list = value_named(pruning, name);
    if (list == NULL || !list->is_array) {
        return true;
    }
    int32_t *layers = arena_new(pruning->context->arena, int32_t, list->count + 1);
    for (size_t index = 0; index < list->count; index++) {
        int64_t layer = 0;
        if (!value_integer(list, index, &layer) || layer_set_holds(pruning->set, layer)) {
            return fail(pruning->context->error, FAULT_INPUT,
                        "cannot prune layer %" PRId64 ", since %s names it", layer,
                        key_named(pruning, name));
        }
        layers[index] = (int32_t)(layer - layer_set_count(pruning->set, 0, layer));
    }
    metadata_set_array(pruning->context->arena, pruning->metadata, key_named(pruning, name),
                       list->type == VALUE_U32 ? VALUE_U32 : VALUE_I32, layers, list->count);
    return true;
}

static void prune_array(struct arena *arena, const struct layer_set *set, struct value *array) {
    size_t item_size = value_item_size(array->type);
    char *items = arena_array(arena, array->count, item_size);
    size_t kept = 0;
    for (size_t layer = 0; layer < array->count; layer++) {
        if (!layer_set_holds(set, (int64_t)layer)) {
            memcpy(items + kept++ * item_size, (const char *)array->items + layer * item_size,
                   item_size);
        }
    }
    array->items = items;
    array->count = kept;
}

static void prune_arrays(const struct pruning *pruning) {
    const char *prefix = key_named(pruning, "");
    for (size_t index = 0; index < pruning->metadata->count; index++) {
        struct metadata_entry *entry = &pruning->metadata->entries[index];
        const int64_t count = entry->value.is_array ? (int64_t)entry->value.count : -1;
        if ((count == pruning->layers || count == pruning->main_layers) &&
            (starts_with(entry->key, "xielu.") ||
             (starts_with(entry->key, prefix) &&
              !wildcard_matches(OTHER_ARRAYS, entry->key + strlen(prefix))))) {
            prune_array(pruning->context->arena, pruning->set, &entry->value);
        }
    }
}

static void prune_counts(const struct pruning *pruning) {
    for (size_t index = 0; index < COUNT_OF(counting_keys); index++) {
        const char *key = key_named(pruning, counting_keys[index].key);
        int64_t count = metadata_integer(pruning->metadata, key, 0);
        if (count > 0 && count <= INT32_MAX) {
            int64_t first = counting_keys[index].counts_last ? pruning->layers - count : 0;
            count -= layer_set_count(pruning->set, first, first + count);
            metadata_set_u32(pruning->context->arena, pruning->metadata, key, (uint32_t)count);
        }
    }
}

bool prune_keys(struct context *context, const struct layer_set *set, int64_t layer_count,
                struct metadata *metadata) {
    struct pruning pruning = {context,     set,
                              layer_count, layer_count,
                              metadata,    metadata_string(metadata, "general.architecture", "")};
    if (layer_count > MOST_LAYERS) {
        return fail(context->error, FAULT_INPUT, "cannot prune a model of more than %d layers",
                    MOST_LAYERS);
    }
    const int64_t idle = metadata_integer(metadata, key_named(&pruning, "nextn_predict_layers"), 0);
    pruning.main_layers -= idle > 0 && idle < layer_count ? idle : 0;
    for (size_t row = 0; row < COUNT_OF(periods); row++) {
        if (!keep_period(&pruning, &periods[row])) {
            return false;
        }
    }
    for (size_t row = 0; row < COUNT_OF(referring_keys); row++) {
        if (!renumber(&pruning, referring_keys[row])) {
            return false;
        }
    }
    prune_arrays(&pruning);
    prune_counts(&pruning);
    return true;
}
