// `gguf diff`.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/gguf/commands.h"
#include "cli/gguf/values.h"
#include "core/backends/device.h"
#include "core/support/numbers.h"
#include "core/tensors/difference.h"
#include "gguf/edit.h"
#include "gguf/reader.h"
#include "run/open.h"

static const struct option diff_options[] = {
    {"--headers-only", 0, OPTION_FLAG, 0, NULL, "Compare keys, shapes and types, but no weights."},
    {0},
};

struct comparison {
    struct context *context;
    struct model models[2];
    void *blocks[2];
    float *values[2];
    cJSON *changes; // NULL if they are printed as text
    size_t change_count;
};

// `first` and `second` are printable, or NULL where the thing is absent. `error` is negative if
// the weights were not compared.
static void add_change(struct comparison *comparison, const char *kind, const char *name,
                       const char *first, const char *second, double error) {
    struct arena *arena = comparison->context->arena;
    comparison->change_count++;
    if (comparison->changes == NULL) {
        printf("%-6s %s: %s -> %s", kind, text_printable(arena, text_of(name)),
               first == NULL ? "absent" : first, second == NULL ? "absent" : second);
        puts(error < 0 ? "" : arena_format(arena, ", other values (relative error %.3g)", error));
        return;
    }
    cJSON *change = json_add_object(comparison->changes);
    cJSON_AddStringToObject(change, "kind", kind);
    json_add_text(arena, change, "name", name);
    json_add_text(arena, change, "first", first);
    json_add_text(arena, change, "second", second);
    if (!(error < 0)) {
        cJSON_AddNumberToObject(change, "error", error);
    }
}

// Of two arrays, the first item that differs is shown.
static const char *describe_value(struct arena *arena, const struct value *value,
                                  const struct value *other) {
    if (value == NULL) {
        return NULL;
    }
    const char *type = value_type_text(arena, value);
    size_t common =
        other == NULL || !value->is_array || !other->is_array ? 0 : MIN(value->count, other->count);
    for (size_t index = 0; index < common; index++) {
        struct text own = value_item_text(arena, value, index);
        if (!text_equals(own, value_item_text(arena, other, index))) {
            return arena_format(arena, "%s of %zu, with item %zu %s", type, value->count, index,
                                text_printable(arena, own));
        }
    }
    return arena_format(arena, "%s %s", type, value_summary(arena, value, false));
}

static void compare_key(struct comparison *comparison, const char *key) {
    struct arena *arena = comparison->context->arena;
    const struct value *first = metadata_get(&comparison->models[0].metadata, key);
    const struct value *second = metadata_get(&comparison->models[1].metadata, key);
    if (!equals(key, GGUF_FILLER_KEY) &&
        (first == NULL || second == NULL || !value_equals(first, second))) {
        add_change(comparison, "key", key, describe_value(arena, first, second),
                   describe_value(arena, second, first), -1);
    }
}

// Sets `*error` to the second's relative error, to NaN if that has no meaning, or to -1 if the
// values are equal.
static bool compare_weights(struct comparison *comparison, const struct tensor *pair[2],
                            double *error) {
    bool are_floats = pair[0]->type->kind != KIND_OPAQUE && pair[1]->type->kind != KIND_OPAQUE;
    bool same_bytes = pair[0]->type == pair[1]->type;
    struct difference sums = {0};
    for (int64_t first = 0; first < tensor_count(pair[0]); first += GGUF_READ_VALUES) {
        int64_t count = MIN(tensor_count(pair[0]) - first, GGUF_READ_VALUES);
        for (int side = 0; side < 2; side++) {
            if (!gguf_read_values(comparison->context, pair[side], first, count,
                                  comparison->blocks[side])) {
                return false;
            }
            if (are_floats) {
                cpu_decode(&(struct decode_task){pair[side]->type, comparison->blocks[side], count,
                                                 comparison->values[side]});
            }
        }
        same_bytes = same_bytes && memcmp(comparison->blocks[0], comparison->blocks[1],
                                          type_bytes(pair[0]->type, count)) == 0;
        difference_add(&sums, comparison->values[1], comparison->values[0], NULL,
                       are_floats ? count : 0);
    }
    *error = are_floats && !isnan(sums.squared_error) ? difference_ratio(sums) : NAN;
    if (same_bytes || (are_floats && sums.squared_error == 0)) {
        *error = -1;
    }
    return true;
}

static const char *describe_tensor(struct arena *arena, const struct tensor *tensor) {
    return tensor == NULL
               ? NULL
               : arena_format(arena, "%s %s", tensor->type->name, tensor_shape_text(arena, tensor));
}

static bool compare_tensor(struct comparison *comparison, const char *name, bool headers_only) {
    struct arena *arena = comparison->context->arena;
    const struct tensor *pair[] = {model_tensor(&comparison->models[0], name),
                                   model_tensor(&comparison->models[1], name)};
    bool match = pair[0] != NULL && pair[1] != NULL && tensors_have_one_shape(pair[0], pair[1]);
    double error = -1;
    if (match && !headers_only && !compare_weights(comparison, pair, &error)) {
        return false;
    }
    if (!match || pair[0]->type != pair[1]->type || !(error < 0)) {
        add_change(comparison, "tensor", name, describe_tensor(arena, pair[0]),
                   describe_tensor(arena, pair[1]), error);
    }
    return true;
}

static bool compare_models(struct comparison *comparison, bool headers_only) {
    const struct model *first = &comparison->models[0];
    for (const struct model *model = first; model < first + 2; model++) {
        for (size_t index = 0; index < model->metadata.count; index++) {
            const char *key = model->metadata.entries[index].key;
            if (model == first || metadata_get(&first->metadata, key) == NULL) {
                compare_key(comparison, key);
            }
        }
    }
    for (const struct model *model = first; model < first + 2; model++) {
        for (size_t index = 0; index < model->tensor_count; index++) {
            const char *name = model->tensors[index].name;
            if ((model == first || model_tensor(first, name) == NULL) &&
                !compare_tensor(comparison, name, headers_only)) {
                return false;
            }
        }
    }
    return true;
}

static bool run(struct program *program, void *headers_only) {
    struct context *context = program->context;
    if (program->arguments.count != 2) {
        return fail(context->error, FAULT_USAGE, "name two GGUF files");
    }
    struct comparison comparison = {.context = context};
    for (int side = 0; side < 2; side++) {
        if (!open_gguf_or_split(context, program->arguments.items[side],
                                &comparison.models[side])) {
            return false;
        }
        comparison.blocks[side] = arena_new(context->arena, double, GGUF_READ_VALUES);
        comparison.values[side] = arena_new(context->arena, float, GGUF_READ_VALUES);
    }
    cJSON *document = document_start(context->arena);
    comparison.changes = program->common.json ? cJSON_AddArrayToObject(document, "changes") : NULL;
    if (!compare_models(&comparison, *(bool *)headers_only)) {
        return false;
    }
    program->result = document;
    return comparison.change_count == 0 ||
           fail(context->error, FAULT_INPUT, "the files differ in %zu keys and tensors",
                comparison.change_count);
}

int diff_main(int argc, char **argv) {
    bool headers_only = false;
    const struct command command = {
        .name = "gguf diff",
        .usage = "[OPTIONS] FIRST.gguf SECOND.gguf",
        .summary = "Lists the keys, types and values that differ, and exits with 1 if any does.",
        .groups = &(struct option_group){"Options", diff_options, &headers_only},
        .group_count = 1,
    };
    return program_main(&command, argc, argv, run, &headers_only);
}
