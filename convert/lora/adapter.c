// For each adapted tensor NAME, in checkpoints' order of axes:
//
//     NAME.lora_a   [experts,] rank, columns    for the embedding: rows, rank
//     NAME.lora_b   [experts,] rows, rank       for the embedding: columns, rank
//
// The runtime adds their product times adapter.lora.alpha / rank.
#include "convert/lora/adapter.h"

#include <string.h>

#include "convert/card/card.h"
#include "convert/containers/onnx.h"
#include "convert/containers/shards.h"
#include "convert/lora/low_rank.h"
#include "convert/lora/settings.h"

bool adapter_is_in(const struct folder *folder) {
    return folder_has(folder, LORA_CONFIG_FILE) && !shards_exist(folder, WEIGHTS_MODEL) &&
           !onnx_exists(folder);
}

const char *adapter_base_name(struct context *context, struct folder *adapter) {
    struct lora_settings settings;
    if (!lora_settings_read(context, adapter, &settings)) {
        return NULL;
    }
    const char *name = json_get_string(settings.tree, "base_model_name_or_path");
    if (name == NULL || name[0] == '\0') {
        error_set(context->error, FAULT_USAGE, "%s: %s names no base model; give it with --base",
                  adapter->name, LORA_CONFIG_FILE);
        return NULL;
    }
    return name;
}

static const struct low_rank *sum_of(const struct piece *piece) {
    return piece->view.stored == NULL ? NULL : low_rank_of(piece->view.stored);
}

// Carries a view of a sum over to its factors, as [rank, columns] and [rows, rank]. That is
// possible if it picks whole rows, in any order, or is the whole matrix transposed.
static bool factor_views(const struct low_rank *sum, struct view view, int64_t columns,
                         struct view *a, struct view *b) {
    const int64_t width = view.stored->shape[1];
    const int64_t rank = sum->left->shape[1];
    view = view_simplify(view);
    int last = view.rank - 1;
    if (view.rank == 2 && view.stride[0] == 1 && view.stride[1] == width &&
        view.size[1] == columns && view_count(&view) == stored_count(view.stored)) {
        *a = view_swap(view_of(sum->left), 0, 1);
        *b = view_swap(view_of(sum->right), 0, 1);
        return true;
    }
    if (columns != width || view.stride[last] != 1 || view.size[last] % width != 0 ||
        view.offset % width != 0) {
        return false;
    }
    *a = view_of(sum->right);
    *b = view;
    b->stored = sum->left;
    b->offset = view.offset / width * rank;
    b->size[last] = view.size[last] / width * rank;
    for (int axis = 0; axis < last; axis++) {
        if (view.stride[axis] % width != 0) {
            return false;
        }
        b->stride[axis] = view.stride[axis] / width * rank;
    }
    return true;
}

struct factors {
    struct piece *a; // one for each matrix
    struct piece *b; // one for each piece
    size_t matrix_count;
    int64_t rank;
};

// All pieces of one matrix must come from one sum, since they share its lora_a.
static bool split_pieces(const struct tensor *tensor, float alpha, struct factors *factors) {
    const int64_t matrix_size = tensor->shape[0] * tensor->shape[1];
    const struct low_rank *previous = NULL;
    int64_t position = 0;
    for (size_t index = 0; index < tensor->piece_count; index++) {
        const struct piece *piece = &tensor->pieces[index];
        const struct low_rank *sum = sum_of(piece);
        const bool starts_matrix = position % matrix_size == 0;
        struct view a;
        if (sum == NULL || (!starts_matrix && sum != previous) ||
            (index > 0 && sum->left->shape[1] != factors->rank) ||
            position % matrix_size + view_count(&piece->view) > matrix_size ||
            piece->adjustment.kind == ADJUST_NEGATIVE_EXP ||
            !factor_views(sum, piece->view, tensor->shape[0], &a, &factors->b[index].view)) {
            return false;
        }
        if (starts_matrix) {
            factors->a[factors->matrix_count++].view = a;
        }
        // One alpha serves the whole file, so lora_b takes up what this module's differs by.
        factors->rank = sum->left->shape[1];
        float scale = sum->scale / (float)((double)alpha / (double)factors->rank);
        scale *= piece->adjustment.kind == ADJUST_LINEAR ? piece->adjustment.scale : 1;
        if (scale != 1) {
            factors->b[index].adjustment = (struct adjustment){ADJUST_LINEAR, scale, 0};
        }
        previous = sum;
        position += view_count(&piece->view);
    }
    return true;
}

static bool add_pair(struct context *context, const struct tensor *tensor, float alpha,
                     struct model *model) {
    struct arena *arena = context->arena;
    struct factors factors = {
        .a = arena_new(arena, struct piece, tensor->piece_count),
        .b = arena_new(arena, struct piece, tensor->piece_count),
    };
    const bool is_embedding = equals(tensor->name, "token_embd.weight");
    if (tensor->rank < 2 || !split_pieces(tensor, alpha, &factors) ||
        (is_embedding && tensor->rank != 2)) {
        return fail(
            context->error, FAULT_INPUT,
            "llama.cpp's tensor %s is not laid out so that one pair can adapt it; merge the "
            "adapter with: convert BASE --lora ADAPTER",
            tensor->name);
    }
    struct tensor a = *tensor;
    a.type = type_of(TYPE_F32);
    struct tensor b = a;
    a.shape[1] = b.shape[0] = factors.rank;
    a.pieces = factors.a;
    a.piece_count = factors.matrix_count;
    b.pieces = factors.b;
    if (is_embedding) {
        // The runtime looks rows up in lora_a, and multiplies them by lora_b.
        const struct tensor rows = b;
        b = a;
        a = rows;
        factors.a->view = view_swap(factors.a->view, 0, 1);
        b.shape[0] = factors.rank;
        b.shape[1] = tensor->shape[0];
    }
    a.name = arena_format(arena, "%s.lora_a", tensor->name);
    b.name = arena_format(arena, "%s.lora_b", tensor->name);
    return model_add_tensor(context, model, a) && model_add_tensor(context, model, b);
}

static bool add_invocation(struct context *context, const cJSON *list, struct model *model) {
    uint32_t *tokens = NULL;
    size_t count = 0;
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, list) {
        int64_t token = 0;
        if (!json_integer(item, &token) || token < 0 || token > INT32_MAX) {
            return fail(context->error, FAULT_INPUT, "alora_invocation_tokens holds no token ids");
        }
        *arena_push(context->arena, tokens, count) = (uint32_t)token;
    }
    if (count > 0) {
        metadata_set_array(context->arena, &model->metadata, "adapter.alora.invocation_tokens",
                           VALUE_U32, tokens, count);
    }
    return true;
}

// Takes the factors that it uses out of `unused`.
static bool add_pairs(struct context *context, const struct model *merged, float alpha,
                      struct tensor_set *unused, struct model *model) {
    for (size_t index = 0; index < merged->tensor_count; index++) {
        const struct tensor *tensor = &merged->tensors[index];
        bool is_adapted = false;
        for (size_t piece = 0; piece < tensor->piece_count; piece++) {
            const struct low_rank *sum = sum_of(&tensor->pieces[piece]);
            if (sum != NULL) {
                is_adapted = true;
                tensor_set_take(unused, sum->left->name);
                tensor_set_take(unused, sum->right->name);
            }
        }
        if (is_adapted && !add_pair(context, tensor, alpha, model)) {
            return false;
        }
    }
    for (size_t slot = 0; slot < unused->slot_count; slot++) {
        if (unused->slots[slot] != NULL && strstr(unused->slots[slot]->name, ".lora_") != NULL) {
            return fail(context->error, FAULT_INPUT,
                        "tensor %s adapts a part that is not in the language model, which a GGUF "
                        "adapter cannot do; merge it with: convert BASE --lora ADAPTER",
                        unused->slots[slot]->name);
        }
    }
    return model->tensor_count > 0 || fail(context->error, FAULT_INPUT, "it changes nothing");
}

bool adapter_convert(struct context *context, struct folder *adapter, struct folder *base,
                     const struct convert_options *options, struct model *model) {
    struct arena *arena = context->arena;
    struct lora_settings settings;
    struct convert_options merging = *options;
    merging.checkpoint.lora = adapter;
    merging.checkpoint.keeps_lora_separate = true;
    struct model merged = {0};
    struct tensor_set unused = {0};
    if (!lora_settings_read(context, adapter, &settings) ||
        !shards_read(context, adapter, WEIGHTS_ADAPTER, &unused) ||
        !convert_model(context, base, &merging, &merged)) {
        return false;
    }
    // To the runtime, an alpha of 0 means none.
    const float alpha = settings.alpha.fallback == 0 ? 1 : (float)settings.alpha.fallback;
    model->name = adapter->name;
    metadata_set_string(arena, &model->metadata, "general.architecture",
                        metadata_string(&merged.metadata, "general.architecture", ""));
    metadata_set_string(arena, &model->metadata, "general.type", "adapter");
    metadata_set_string(arena, &model->metadata, "adapter.type", "lora");
    metadata_set_f32(arena, &model->metadata, "adapter.lora.alpha", alpha);
    if (!add_invocation(context, json_get(settings.tree, "alora_invocation_tokens"), model) ||
        !add_pairs(context, &merged, alpha, &unused, model)) {
        return fail_within(context->error, "%s", adapter->name);
    }
    const struct card_request card = {
        .folder = adapter, .model_name = options->model_name, .overrides = options->card_overrides};
    const size_t known = adapter->opened_count;
    if (!card_convert(context, &card, model)) {
        return false;
    }
    model->sources = merged.sources;
    model->source_count = merged.source_count;
    for (size_t index = known; index < adapter->opened_count; index++) {
        *arena_push(arena, model->sources, model->source_count) = adapter->opened[index];
    }
    return true;
}
