#include "quantize/importance.h"

#include <inttypes.h>
#include <string.h>

#include "quantize/calibration.h"
#include "quantize/head_importance.h"
#include "quantize/importance_layout.h"
#include "quantize/roles.h"

#define WAY_OUT "; it was made for another model"

static bool entry_fits(const struct importance_entry *entry, const struct tensor *tensor) {
    return entry->count == tensor->shape[0] * matrices_of(tensor);
}

static bool check_depth(const struct importance_file *file, const struct model *model,
                        struct error *error) {
    int64_t depth = 0;
    for (size_t index = 0; index < file->entry_count; index++) {
        int64_t layer = layer_of(file->entries[index].name);
        depth = layer >= depth ? layer + 1 : depth;
    }
    // Layers that predict further tokens do not run while importance is measured.
    int64_t idle = 0;
    value_integer(model_architecture_value(model, "nextn_predict_layers"), 0, &idle);
    int64_t layers = layers_in(model);
    if (depth > layers || (depth < layers && layers - depth > idle)) {
        return fail(error, FAULT_INPUT, "%s covers %" PRId64 " layers, not %" PRId64 WAY_OUT,
                    file->name, depth, layers);
    }
    return true;
}

static bool check_file(struct context *context, const struct importance_file *file,
                       const struct model *model) {
    const char *stranger = NULL;
    size_t stranger_count = 0;
    for (size_t index = 0; index < file->entry_count; index++) {
        const struct importance_entry *entry = &file->entries[index];
        const struct tensor *tensor = model_tensor(model, entry->name);
        if (tensor == NULL && !equals(entry->name, HEAD_NAME) &&
            !entry_has_other_layout(entry, model)) {
            stranger = entry->name;
            stranger_count++;
        }
        // Some files hold an entry for the embeddings that is as long as the vocabulary.
        if (tensor != NULL && !entry_fits(entry, tensor) &&
            role_of(entry->name) != ROLE_EMBEDDING) {
            return fail(context->error, FAULT_INPUT,
                        "%s has %" PRId64 " values for %s, which needs %" PRId64 WAY_OUT,
                        file->name, entry->count, entry->name,
                        tensor->shape[0] * matrices_of(tensor));
        }
    }
    if (!check_depth(file, model, context->error)) {
        return false;
    }
    if (2 * stranger_count > file->entry_count) {
        return fail(context->error, FAULT_INPUT,
                    "%s is mostly about tensors that this model lacks, such as %s" WAY_OUT,
                    file->name, stranger);
    }
    if (stranger_count > 0) {
        note(context->listener, NOTE_WARNING, "%s has %zu entries that match no tensor, such as %s",
             file->name, stranger_count, stranger);
    }
    return true;
}

static bool check_fragments(struct context *context, const struct importance_request *request,
                            const struct model *model) {
    for (size_t index = 0; index < request->fragment_count; index++) {
        const char *fragment = request->fragments[index];
        bool is_found = false;
        for (size_t tensor = 0; tensor < model->tensor_count && !is_found; tensor++) {
            is_found = strstr(model->tensors[tensor].name, fragment) != NULL;
        }
        if (!is_found) {
            error_set(context->error, FAULT_INPUT, "no tensor's name contains '%s'", fragment);
            const char *nearest = nearest_tensor_word(context->arena, model, fragment);
            if (nearest != NULL) {
                error_append(context->error, "; did you mean %s?", nearest);
            }
            return false;
        }
    }
    return true;
}

static bool is_selected(const struct importance_request *request, const char *name) {
    for (size_t index = 0; index < request->fragment_count; index++) {
        if (strstr(name, request->fragments[index]) != NULL) {
            return !request->excludes;
        }
    }
    return request->excludes || request->fragment_count == 0;
}

// Gives equal weights to each matrix that calibration never reached. Returns how many there were.
static int64_t fill_unseen(float *values, const struct tensor *tensor) {
    int64_t columns = tensor->shape[0];
    int64_t unseen = 0;
    for (int64_t matrix = 0; matrix < matrices_of(tensor); matrix++, values += columns) {
        int64_t zeros = 0;
        while (zeros < columns && values[zeros] == 0) {
            zeros++;
        }
        for (int64_t column = 0; zeros == columns && column < columns; column++) {
            values[column] = 1;
        }
        unseen += zeros == columns;
    }
    return unseen;
}

static bool assign_factors(struct context *context, const struct importance_request *request,
                           const char *name, struct planned_tensor *tensor) {
    const struct model *file = request->file->calibration;
    if (file == NULL || request->no_feedback) {
        return true;
    }
    if (file->sources[0]->is_remote) {
        return fail(
            context->error, FAULT_INPUT,
            "%s: error feedback reads it many times, so download it first; or pass --no-feedback",
            file->name);
    }
    return calibration_factors(context, file, name, tensor->source->shape[0],
                               matrices_of(tensor->source), &tensor->factors);
}

static bool assign_from_file(struct context *context, const struct importance_request *request,
                             const struct model *model, struct plan *plan) {
    const struct tensor *head = head_of(model);
    bool is_file = request->file->stream_keys == NULL;
    const char *unseen_name = NULL;
    const char *missing_name = NULL;
    int64_t unseen_count = 0;
    size_t missing_count = 0;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        const struct tensor *source = plan->tensors[index].source;
        if (reason_never_quantized(source) != NULL || !is_selected(request, source->name)) {
            continue;
        }
        const struct importance_entry *entry = importance_file_entry(request->file, source->name);
        if (source == head && (entry == NULL || !entry_fits(entry, source))) {
            entry = importance_file_entry(request->file, HEAD_NAME);
        }
        if (entry == NULL && is_file) {
            entry = entry_of_other_layout(request->file, model, source);
        }
        if (entry != NULL && entry_fits(entry, source)) {
            int64_t unseen = is_file ? fill_unseen(entry->values, source) : 0;
            unseen_name = unseen > 0 ? source->name : unseen_name;
            unseen_count += unseen;
            plan->tensors[index].importance = entry->values;
            if (!assign_factors(context, request, entry->name, &plan->tensors[index])) {
                return false;
            }
        } else if (is_file && layer_of(source->name) >= 0) {
            missing_name = source->name;
            missing_count++;
        }
    }
    if (unseen_count > 0) {
        note(context->listener, NOTE_NOTICE,
             "%s: experts or matrices never seen in calibration get uniform importance: %" PRId64
             ", such as in %s",
             request->file->name, unseen_count, unseen_name);
    }
    if (missing_count > 0) {
        note(context->listener, NOTE_NOTICE, "%s lacks %zu of the model's matrices, such as %s",
             request->file->name, missing_count, missing_name);
    }
    return true;
}

// A published file should not tell where its maker keeps things.
static void set_base_name(struct arena *arena, struct metadata *metadata, const char *key,
                          const char *path) {
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\') {
        name--;
    }
    metadata_set_string(arena, metadata, key, text_printable(arena, text_of(name)));
}

// Returns whether any entry is selected.
static bool record_file(struct arena *arena, const struct importance_request *request,
                        struct metadata *metadata) {
    const struct importance_file *file = request->file;
    uint32_t selected = 0;
    for (size_t index = 0; index < file->entry_count; index++) {
        selected += is_selected(request, file->entries[index].name);
    }
    if (selected == 0) {
        return false;
    }
    if (file->stream_keys != NULL) {
        for (size_t index = 0; index < file->stream_keys->count; index++) {
            const struct metadata_entry *entry = &file->stream_keys->entries[index];
            metadata_set(arena, metadata, entry->key, entry->value);
        }
        return true;
    }
    set_base_name(arena, metadata, "quantize.imatrix.file", file->name);
    if (file->dataset != NULL) {
        set_base_name(arena, metadata, "quantize.imatrix.dataset", file->dataset);
    }
    metadata_set_u32(arena, metadata, "quantize.imatrix.entries_count", selected);
    if (file->chunk_count > 0) {
        metadata_set_u32(arena, metadata, "quantize.imatrix.chunks_count",
                         (uint32_t)file->chunk_count);
    }
    return true;
}

bool importance_assign(struct context *context, const struct model *model,
                       const struct importance_request *request, struct plan *plan,
                       bool *uses_file) {
    *uses_file = false;
    if (!check_fragments(context, request, model)) {
        return false;
    }
    const struct tensor *head = head_of(model);
    if (request->file != NULL) {
        if ((request->file->stream_keys == NULL && !check_file(context, request->file, model)) ||
            !assign_from_file(context, request, model, plan)) {
            return false;
        }
        *uses_file = record_file(context->arena, request, &plan->metadata);
    }
    for (size_t index = 0; index < plan->tensor_count; index++) {
        struct planned_tensor *tensor = &plan->tensors[index];
        if (tensor->source == head && tensor->importance == NULL &&
            (!request->excludes || is_selected(request, tensor->name))) {
            return head_importance(context, model, head, &tensor->importance);
        }
    }
    return true;
}
