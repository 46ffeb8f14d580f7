#include "quantize/rotation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/support/numbers.h"
#include "core/support/pattern.h"
#include "quantize/roles.h"

#define MATRICES_KEY ROTATION_PREFIX "weight_names"
#define TABLES_KEY ROTATION_PREFIX "inverse_weight_names"
#define BLOCK_KEY ROTATION_PREFIX "block_size"
#define WIDTHS_KEY ROTATION_PREFIX "sign_widths"
#define SIGNS_KEY ROTATION_PREFIX "sign_values"

#define LEAST_BLOCK 32
// The runtime keeps a whole block of H in memory, which is 4 MiB at this size.
#define MOST_BLOCK 1024

// What llama.cpp 1.0 accepts, as wildcards.
#define ARCHITECTURES "llama|qwen3|qwen3moe|qwen35|qwen35moe|qwen3next"
#define MATRICES                                                                                   \
    "@(output|blk.*[0-9].@(attn_@(q|k|v|qkv|gate|output)|ssm_out|ffn_gate_up_exps|"                \
    "ffn_@(gate|up|down)@(|_exps|_shexp))).weight"

// Builds that know nothing of rotation would run the file and give nonsense. They also refuse this
// tensor, the scale of a layer's FP8 key cache, which at 1 changes nothing.
#define GUARD_NAME "blk.%" PRId64 ".attn_k.k_scale"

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

static const char *architecture_of(const struct model *model) {
    return metadata_string(&model->metadata, "general.architecture", "");
}

// Layers that predict further tokens come last. llama.cpp loads them only on request, and refuses
// a file that lists a matrix which it has not loaded.
static int64_t prediction_layers(const struct model *model) {
    int64_t count = 0;
    value_integer(model_architecture_value(model, "nextn_predict_layers"), 0, &count);
    return MAX(count, (int64_t)0);
}

// An embedding gains only as a head. Only qwen35's prediction layers can read a rotated one.
static bool rotates_embedding(const struct model *model) {
    return model_tensor(model, HEAD_NAME) == NULL &&
           (prediction_layers(model) == 0 || equals(architecture_of(model), "qwen35"));
}

static bool can_rotate(const struct model *model, const struct tensor *tensor,
                       int64_t main_layers) {
    bool is_allowed = equals(tensor->name, EMBEDDING_NAME)
                          ? rotates_embedding(model)
                          : wildcard_matches(MATRICES, tensor->name);
    return is_allowed && layer_of(tensor->name) < main_layers &&
           reason_never_quantized(tensor) == NULL && tensor->shape[0] % LEAST_BLOCK == 0;
}

struct selection {
    struct text *matrices;
    size_t matrix_count;
    bool has_embedding;
    int32_t *widths; // the lengths of their rows, each once
    size_t width_count;
};

static int compare_names(const void *left, const void *right) {
    return strcmp(((const struct text *)left)->data, ((const struct text *)right)->data);
}

static int compare_widths(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

static struct selection select_matrices(struct arena *arena, const struct model *model,
                                        int64_t main_layers) {
    struct selection selection = {0};
    for (size_t index = 0; index < model->tensor_count; index++) {
        const struct tensor *tensor = &model->tensors[index];
        if (!can_rotate(model, tensor, main_layers) || tensor->shape[0] > FACTOR_MOST_COLUMNS) {
            continue;
        }
        if (equals(tensor->name, EMBEDDING_NAME)) {
            selection.has_embedding = true;
        } else {
            *arena_push(arena, selection.matrices, selection.matrix_count) = text_of(tensor->name);
        }
        size_t known = 0;
        while (known < selection.width_count && selection.widths[known] != tensor->shape[0]) {
            known++;
        }
        if (known == selection.width_count) {
            *arena_push(arena, selection.widths, selection.width_count) = (int32_t)tensor->shape[0];
        }
    }
    // A checkpoint and its GGUF file differ in their order, and must give the same keys.
    if (selection.matrix_count > 0) {
        qsort(selection.matrices, selection.matrix_count, sizeof(struct text), compare_names);
        qsort(selection.widths, selection.width_count, sizeof(int32_t), compare_widths);
    }
    return selection;
}

static void set_transform_keys(struct arena *arena, const struct selection *selection,
                               struct metadata *keys) {
    uint32_t block_values = MOST_BLOCK;
    int32_t *signs = NULL;
    size_t sign_count = 0;
    for (size_t index = 0; index < selection->width_count; index++) {
        while (selection->widths[index] % block_values != 0) {
            block_values /= 2;
        }
        for (int32_t column = 0; column < selection->widths[index]; column++) {
            *arena_push(arena, signs, sign_count) =
                XXH3_64bits(&column, sizeof column) & 1 ? 1 : -1;
        }
    }
    metadata_set_u32(arena, keys, BLOCK_KEY, block_values);
    metadata_set_string(arena, keys, ROTATION_PREFIX "transform",
                        "normalized-sylvester-walsh-hadamard");
    metadata_set_string(arena, keys, ROTATION_PREFIX "axis", "input-last-dimension");
    metadata_set_string(arena, keys, ROTATION_PREFIX "sign_mode", "explicit");
    metadata_set_array(arena, keys, WIDTHS_KEY, VALUE_I32, selection->widths,
                       selection->width_count);
    metadata_set_array(arena, keys, SIGNS_KEY, VALUE_I32, signs, sign_count);
}

static void set_keys(struct arena *arena, const struct selection *selection,
                     struct metadata *keys) {
    static const struct text embedding = {EMBEDDING_NAME, sizeof EMBEDDING_NAME - 1};
    metadata_set_u32(arena, keys, ROTATION_PREFIX "version", selection->has_embedding ? 2 : 1);
    set_transform_keys(arena, selection, keys);
    metadata_set_array(arena, keys, MATRICES_KEY, VALUE_STRING, selection->matrices,
                       selection->matrix_count);
    if (selection->has_embedding) {
        metadata_set_array(arena, keys, TABLES_KEY, VALUE_STRING, &embedding, 1);
        metadata_set_bool(arena, keys, ROTATION_PREFIX "tied_output", true);
    }
}

// The transform that the keys give to rows of this length. None, if they make no sense.
static struct hadamard transform_for(const struct metadata *keys, int64_t columns) {
    int64_t block_values = metadata_integer(keys, BLOCK_KEY, 0);
    if (block_values <= 0 || (block_values & (block_values - 1)) != 0 ||
        columns % block_values != 0) {
        return (struct hadamard){0};
    }
    if (!equals(metadata_string(keys, ROTATION_PREFIX "sign_mode", ""), "explicit")) {
        return (struct hadamard){block_values, NULL};
    }
    const struct value *signs = metadata_get(keys, SIGNS_KEY);
    int64_t count = signs != NULL && signs->type == VALUE_I32 ? (int64_t)signs->count : 0;
    int64_t first = 0;
    int64_t width = 0;
    for (size_t index = 0; value_integer(metadata_get(keys, WIDTHS_KEY), index, &width) &&
                           width > 0 && width <= count - first;
         index++, first += width) {
        if (width == columns) {
            return (struct hadamard){block_values, (const int32_t *)signs->items + first};
        }
    }
    return (struct hadamard){0};
}

static bool add_guard(struct context *context, struct model *model, const char *name) {
    static const float one = 1;
    struct piece piece = {.view = view_of_values(context->arena, &one, 1)};
    struct tensor guard = {
        .name = name,
        .rank = 1,
        .shape = {1},
        .type = type_of(TYPE_F32),
        .keeps_type = true,
        .pieces = arena_copy(context->arena, &piece, sizeof piece),
        .piece_count = 1,
        .split = MAX(model->split_count - 1, 0),
    };
    return model_tensor(model, name) != NULL || model_add_tensor(context, model, guard);
}

// Makes `*model` a copy whose tensors are transformed as the keys of `listing` say.
static bool mark_tensors(struct context *context, const struct model *listing,
                         struct model *model) {
    const struct model plain = *model;
    model->tensors = NULL;
    model->tensor_count = 0;
    model->tensor_index = (struct map){0};
    for (size_t index = 0; index < plain.tensor_count; index++) {
        struct tensor tensor = plain.tensors[index];
        if (tensor.type->kind != KIND_OPAQUE && is_listed_as_rotated(listing, tensor.name)) {
            tensor.rotation = transform_for(&listing->metadata, tensor.shape[0]);
        }
        if (!model_add_tensor(context, model, tensor)) {
            return false;
        }
    }
    return true;
}

bool rotate_model(struct context *context, struct model *model) {
    if (model_is_rotated(model)) {
        note(context->listener, NOTE_NOTICE, "%s is rotated already", model->name);
        return true;
    }
    if (!wildcard_matches("@(" ARCHITECTURES ")", architecture_of(model))) {
        return fail(context->error, FAULT_INPUT,
                    "%s: llama.cpp cannot run this architecture rotated, only %s; leave out "
                    "--rotate",
                    model->name, text_replace(context->arena, ARCHITECTURES, "|", ", "));
    }
    int64_t main_layers = layers_in(model) - prediction_layers(model);
    struct selection selection = select_matrices(context->arena, model, main_layers);
    if (selection.matrix_count == 0 || model_tensor(model, "blk.0.attn_norm.weight") == NULL) {
        return fail(
            context->error, FAULT_INPUT,
            "%s: is no whole model with rows of a multiple of %d values; leave out --rotate",
            model->name, LEAST_BLOCK);
    }
    set_keys(context->arena, &selection, &model->metadata);
    bool ok = mark_tensors(context, model, model);
    // In every layer, so that one is left whichever are pruned.
    for (int64_t layer = 0; ok && layer < main_layers; layer++) {
        ok =
            model_tensor(model, arena_format(context->arena, "blk.%" PRId64 ".attn_norm.weight",
                                             layer)) != NULL
                ? add_guard(context, model, arena_format(context->arena, GUARD_NAME, layer))
                : fail(context->error, FAULT_INPUT, "%s: lacks layer %" PRId64, model->name, layer);
    }
    return ok;
}

bool rotate_like(struct context *context, const struct model *file, struct model *source) {
    if (!model_is_rotated(file) || model_is_rotated(source)) {
        return true;
    }
    bool ok = mark_tensors(context, file, source);
    for (size_t index = 0; ok && index < file->tensor_count; index++) {
        const char *name = file->tensors[index].name;
        ok = !equals(name, arena_format(context->arena, GUARD_NAME, layer_of(name))) ||
             add_guard(context, source, name);
    }
    return ok;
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
        qsort(names, count, sizeof *names, compare_names);
        metadata_set_array(arena, &plan->metadata, MATRICES_KEY, VALUE_STRING, names, count);
    }
}
