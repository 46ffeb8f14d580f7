#include "convert/schemes/nvfp4_factors.h"

#include "convert/schemes/packed.h"

// llama.cpp loads these scales for every architecture, but many graphs then ignore some of them.
static const char *const architectures[] = {"llama", "qwen3", "qwen3moe"};
static const char *const suffixes[] = {
    ".attn_q.weight",      ".attn_k.weight",        ".attn_v.weight",   ".attn_output.weight",
    ".ffn_gate.weight",    ".ffn_up.weight",        ".ffn_down.weight", ".ffn_gate_exps.weight",
    ".ffn_up_exps.weight", ".ffn_down_exps.weight",
};

static bool runtime_applies_scale(const struct model *model, const struct tensor *tensor) {
    const char *architecture = metadata_string(&model->metadata, "general.architecture", "");
    bool is_known = false;
    for (size_t index = 0; index < COUNT_OF(architectures); index++) {
        is_known = is_known || equals(architecture, architectures[index]);
    }
    for (size_t index = 0; is_known && index < COUNT_OF(suffixes); index++) {
        if (ends_with(tensor->name, suffixes[index])) {
            return true;
        }
    }
    return false;
}

// Whether each matrix is one piece of an NVFP4 tensor.
static bool has_factors(const struct tensor *tensor) {
    for (size_t index = 0; index < tensor->piece_count; index++) {
        const struct view *view = &tensor->pieces[index].view;
        const struct packed *packed = view->stored == NULL ? NULL : packed_of(view->stored);
        if (packed == NULL || packed->table != e2m1_values ||
            view_count(view) != tensor->shape[0] * tensor->shape[1]) {
            return false;
        }
    }
    return tensor->type->kind != KIND_QUANTIZED;
}

// Leaves the tensor as it is if its blocks cannot be repacked even so.
static bool separate(struct context *context, struct model *model, size_t tensor_index) {
    struct arena *arena = context->arena;
    struct tensor bare = model->tensors[tensor_index];
    const int64_t count = (int64_t)bare.piece_count;
    struct piece *pieces = arena_copy(arena, bare.pieces, bare.piece_count * sizeof *pieces);
    float *factors = arena_new(arena, float, bare.piece_count);
    for (int64_t index = 0; index < count; index++) {
        const struct stored **stored = &pieces[index].view.stored;
        struct packed packed = *packed_of(*stored);
        factors[index] = packed.factor;
        packed.factor = 1;
        if ((*stored = packed_new(context, **stored, packed)) == NULL) {
            return false;
        }
    }
    bare.pieces = pieces;
    bare.type = tensor_exact_type(&bare);
    if (bare.type->id != TYPE_NVFP4) {
        return true;
    }
    model->tensors[tensor_index] = bare;
    struct piece *piece = arena_new(arena, struct piece, 1);
    piece->view = view_of_values(arena, factors, count);
    const struct tensor scale = {
        .name = text_replace(arena, bare.name, ".weight", ".scale"),
        .rank = 1,
        .shape = {count, 1, 1, 1},
        .type = type_of(TYPE_F32),
        .keeps_type = true,
        .pieces = piece,
        .piece_count = 1,
    };
    return model_add_tensor(context, model, scale);
}

bool nvfp4_separate_factors(struct context *context, struct model *model) {
    const size_t count = model->tensor_count;
    for (size_t index = 0; index < count; index++) {
        const struct tensor *tensor = &model->tensors[index];
        if (has_factors(tensor) && runtime_applies_scale(model, tensor) &&
            !separate(context, model, index)) {
            return false;
        }
    }
    if (model->tensor_count > count) {
        note(context->listener, NOTE_NOTICE,
             "repacking %zu NVFP4 tensors with no loss, each with its factor in a .scale tensor",
             model->tensor_count - count);
    }
    return true;
}
