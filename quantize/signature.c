#include "quantize/signature.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "core/support/numbers.h"
#include "gguf/reader.h"
#include "quantize/rotation.h"

#define SIGNED_NORMS 3
#define ROTATED_MARK "-rotated"

bool tensor_first_values(const struct tensor *tensor, float *values, int64_t *count,
                         struct error *error) {
    const struct view *view = &tensor->pieces[0].view;
    const struct stored *stored = view->stored;
    bool is_plain = stored != NULL && (stored->type == NULL || stored->type->kind == KIND_FLOAT) &&
                    view->rank > 0 && view->stride[view->rank - 1] == 1;
    *count = is_plain ? MIN(view->size[view->rank - 1], (int64_t)FIRST_VALUES) : 0;
    if (*count > 0 && !stored_read(stored, view->offset, *count, values, error)) {
        return false;
    }
    adjustment_apply(tensor->pieces[0].adjustment, values, *count);
    return true;
}

// By name, since a checkpoint and its GGUF files differ in their order. NULL after the last.
static const struct tensor *next_norm(const struct model *model, const char *after) {
    const struct tensor *next = NULL;
    for (size_t index = 0; index < model->tensor_count; index++) {
        const struct tensor *tensor = &model->tensors[index];
        bool is_norm = ends_with(tensor->name, ".attn_norm.weight") ||
                       ends_with(tensor->name, ".attn_output_norm.weight");
        if (is_norm && strcmp(tensor->name, after) > 0 &&
            (next == NULL || strcmp(tensor->name, next->name) < 0)) {
            next = tensor;
        }
    }
    return next;
}

static const char *signature_of(struct context *context, const struct model *model) {
    float values[SIGNED_NORMS][FIRST_VALUES] = {0};
    const struct tensor *norm = next_norm(model, "");
    for (int index = 0; index < SIGNED_NORMS && norm != NULL; index++) {
        int64_t count = 0;
        if (!tensor_first_values(norm, values[index], &count, context->error)) {
            return NULL;
        }
        norm = next_norm(model, norm->name);
    }
    return arena_format(context->arena, "%016" PRIx64 "%s", XXH3_64bits(values, sizeof values),
                        model_is_rotated(model) ? ROTATED_MARK : "");
}

bool signature_record(struct context *context, const struct model *model,
                      struct metadata *metadata) {
    const char *signature = signature_of(context, model);
    if (signature != NULL) {
        metadata_set_string(context->arena, metadata, SIGNATURE_KEY, signature);
    }
    static const char *const origins[] = {"general.source.huggingface.repository",
                                          "general.source.huggingface.commit", "general.tool"};
    for (size_t index = 0; index < COUNT_OF(origins); index++) {
        const struct value *origin = metadata_get(&model->metadata, origins[index]);
        if (origin != NULL) {
            metadata_set(context->arena, metadata, origins[index], *origin);
        }
    }
    return signature != NULL;
}

bool signature_compare(struct context *context, const struct model *model, struct bytes *file) {
    struct model header = {0};
    bool is_gguf = false;
    if (!gguf_has_magic(file, &is_gguf, context->error) ||
        (is_gguf && !gguf_read_model(context, file, NULL, &header))) {
        return false;
    }
    const char *signature = metadata_string(&header.metadata, SIGNATURE_KEY, NULL);
    const char *own = signature == NULL ? "" : signature_of(context, model);
    if (signature != NULL && ends_with(signature, ROTATED_MARK) != model_is_rotated(model)) {
        return fail(context->error, FAULT_INPUT,
                    "%s was measured on %s weights, and those of %s are not; leave it out",
                    file->name, model_is_rotated(model) ? "plain" : "rotated", model->name);
    }
    if (signature != NULL && own != NULL && !equals(own, signature)) {
        note(context->listener, NOTE_WARNING,
             "%s was measured on another model than %s; unless one is a fine-tune of the other, "
             "calibrate this one",
             file->name, model->name);
    }
    return own != NULL;
}
