#include "core/tensors/model.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define LEAST_INDEXED_PIECES 4

void adjustment_apply(struct adjustment adjustment, float *values, int64_t count) {
    if (adjustment.kind == ADJUST_LINEAR) {
        // Adding a negative zero changes nothing; a positive one would lose a zero's sign.
        float shift = adjustment.shift == 0 ? -0.0F : adjustment.shift;
#pragma omp simd
        for (int64_t index = 0; index < count; index++) {
            values[index] = adjustment.scale * values[index] + shift;
        }
    } else if (adjustment.kind == ADJUST_NEGATIVE_EXP) {
        // In double precision, so that every C library rounds to the same float.
        for (int64_t index = 0; index < count; index++) {
            values[index] = (float)-exp((double)values[index]);
        }
    }
}

int64_t tensor_rows(const struct tensor *tensor) {
    return tensor->shape[1] * tensor->shape[2] * tensor->shape[3];
}

int64_t tensor_count(const struct tensor *tensor) {
    return tensor->shape[0] * tensor_rows(tensor);
}

bool tensors_have_one_shape(const struct tensor *a, const struct tensor *b) {
    bool same = true;
    for (int axis = 0; axis < TENSOR_MAX_RANK; axis++) {
        same = same && a->shape[axis] == b->shape[axis];
    }
    return same;
}

const char *tensor_shape_text(struct arena *arena, const struct tensor *tensor) {
    const char *text = arena_format(arena, "%" PRId64, tensor->shape[0]);
    for (int axis = 1; axis < tensor->rank; axis++) {
        text = arena_format(arena, "%s, %" PRId64, text, tensor->shape[axis]);
    }
    return arena_format(arena, "[%s]", text);
}

// Whether every run of the view starts and ends on a block's edge.
static bool keeps_blocks_whole(struct view view, int block_values) {
    view = view_simplify(view);
    int last = view.rank - 1;
    bool whole = view.stride[last] == 1 && view.size[last] % block_values == 0 &&
                 view.offset % block_values == 0;
    for (int axis = 0; axis < last; axis++) {
        whole = whole && view.stride[axis] % block_values == 0;
    }
    return whole || block_values == 1;
}

static const struct type *common_type(const struct tensor *tensor) {
    const struct type *exact = NULL;
    bool has_zeros = false;
    for (size_t index = 0; index < tensor->piece_count; index++) {
        const struct piece *piece = &tensor->pieces[index];
        if (piece->adjustment.kind != ADJUST_NONE) {
            return NULL;
        }
        if (piece->view.stored == NULL) {
            has_zeros = true;
            continue;
        }
        const struct type *type = piece->view.stored->type;
        if (type == NULL || (exact != NULL && type != exact) ||
            !keeps_blocks_whole(piece->view, type->block_values)) {
            return NULL;
        }
        exact = type;
    }
    return exact != NULL && has_zeros && exact->kind == KIND_QUANTIZED ? NULL : exact;
}

static bool is_indexed(const struct tensor *tensor) {
    return tensor->index != NULL && tensor->index->pieces == tensor->pieces &&
           tensor->index->count == tensor->piece_count;
}

const struct type *tensor_exact_type(const struct tensor *tensor) {
    const struct type *type = is_indexed(tensor) ? tensor->index->type : common_type(tensor);
    return type != NULL && tensor->shape[0] % type->block_values == 0 ? type : type_of(TYPE_F32);
}

void tensor_index_pieces(struct arena *arena, struct tensor *tensor) {
    if (tensor->piece_count < LEAST_INDEXED_PIECES) {
        return;
    }
    struct piece_index *index =
        arena_array(arena, 1, sizeof *index + tensor->piece_count * sizeof *index->ends);
    *index = (struct piece_index){tensor->pieces, tensor->piece_count, common_type(tensor)};
    int64_t end = 0;
    for (size_t piece = 0; piece < tensor->piece_count; piece++) {
        end += view_count(&tensor->pieces[piece].view);
        index->ends[piece] = end;
    }
    tensor->index = index;
}

const struct piece *tensor_find_piece(const struct tensor *tensor, int64_t *position) {
    size_t first = 0;
    for (size_t last = is_indexed(tensor) ? tensor->piece_count - 1 : 0; first < last;) {
        size_t middle = (first + last) / 2;
        if (tensor->index->ends[middle] <= *position) {
            first = middle + 1;
        } else {
            last = middle;
        }
    }
    *position -= first > 0 ? tensor->index->ends[first - 1] : 0;
    while (first + 1 < tensor->piece_count &&
           *position >= view_count(&tensor->pieces[first].view)) {
        *position -= view_count(&tensor->pieces[first++].view);
    }
    return &tensor->pieces[first];
}

static bool check_pieces(const struct tensor *tensor, struct error *error) {
    int64_t count = 0;
    for (size_t index = 0; index < tensor->piece_count; index++) {
        const struct view *view = &tensor->pieces[index].view;
        if (view_count(view) <= 0) {
            return fail(error, FAULT_INPUT, "has an empty part");
        }
        if (view->stored != NULL &&
            (view->offset < 0 || view->offset + view_reach(view) > stored_count(view->stored))) {
            return fail(error, FAULT_INPUT, "reaches outside %s", view->stored->name);
        }
        count += view_count(view);
    }
    if (count != tensor_count(tensor)) {
        return fail(error, FAULT_INPUT, "needs %" PRId64 " values, but its source has %" PRId64,
                    tensor_count(tensor), count);
    }
    return true;
}

static bool check_tensor(const struct model *model, const struct tensor *tensor,
                         struct error *error) {
    if (strlen(tensor->name) > TENSOR_MAX_NAME_BYTES) {
        return fail(error, FAULT_INPUT, "has a name longer than the %d bytes that llama.cpp reads",
                    TENSOR_MAX_NAME_BYTES);
    }
    if (model_tensor(model, tensor->name) != NULL) {
        return fail(error, FAULT_INPUT, "appears twice");
    }
    if (tensor->rank < 0 || tensor->rank > TENSOR_MAX_RANK) {
        return fail(error, FAULT_INPUT, "has %d dimensions; GGUF allows %d", tensor->rank,
                    TENSOR_MAX_RANK);
    }
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] <= 0) {
            return fail(error, FAULT_INPUT, "is empty, which llama.cpp cannot load");
        }
    }
    return check_pieces(tensor, error);
}

bool model_add_tensor(struct context *context, struct model *model, struct tensor tensor) {
    for (int axis = tensor.rank; axis >= 0 && axis < TENSOR_MAX_RANK; axis++) {
        tensor.shape[axis] = 1;
    }
    if (!check_tensor(model, &tensor, context->error)) {
        return fail_within(context->error, "tensor %s", tensor.name);
    }
    tensor_index_pieces(context->arena, &tensor);
    map_put(context->arena, &model->tensor_index, text_of(tensor.name), model->tensor_count);
    *arena_push(context->arena, model->tensors, model->tensor_count) = tensor;
    return true;
}

const struct tensor *model_tensor(const struct model *model, const char *name) {
    size_t index = map_get(&model->tensor_index, text_of(name));
    return index == MAP_ABSENT ? NULL : &model->tensors[index];
}

struct model model_with_sources(struct arena *arena, const struct model *model,
                                struct bytes *const *more, size_t more_count) {
    struct model whole = *model;
    whole.sources = NULL;
    whole.source_count = 0;
    for (size_t index = 0; index < model->source_count + more_count; index++) {
        *arena_push(arena, whole.sources, whole.source_count) =
            index < model->source_count ? model->sources[index] : more[index - model->source_count];
    }
    return whole;
}

const struct value *model_architecture_value(const struct model *model, const char *key) {
    char full_key[256];
    int length = snprintf(full_key, sizeof full_key, "%s.%s",
                          metadata_string(&model->metadata, "general.architecture", ""), key);
    return length < (int)sizeof full_key ? metadata_get(&model->metadata, full_key) : NULL;
}

struct plan plan_copy(struct arena *arena, const struct model *model) {
    struct plan plan = {
        .name = "COPY",
        .metadata = metadata_copy(arena, &model->metadata),
        .tensors = arena_new(arena, struct planned_tensor, model->tensor_count),
        .tensor_count = model->tensor_count,
    };
    for (size_t index = 0; index < model->tensor_count; index++) {
        const struct tensor *tensor = &model->tensors[index];
        plan.tensors[index] = (struct planned_tensor){
            .source = tensor, .name = tensor->name, .type = tensor->type, .reason = "copied"};
    }
    return plan;
}
