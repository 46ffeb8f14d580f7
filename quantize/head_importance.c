#include "quantize/head_importance.h"

#include <math.h>

#include "quantize/roles.h"
#include "quantize/rotation.h"

const struct tensor *head_of(const struct model *model) {
    const struct tensor *head = model_tensor(model, HEAD_NAME);
    int64_t pooling = 0;
    value_integer(model_architecture_value(model, "pooling_type"), 0, &pooling);
    // A model that pools its outputs uses its embeddings as inputs only.
    return head != NULL || pooling > 0 ? head : model_tensor(model, EMBEDDING_NAME);
}

// Whether the tensor is `count` consecutive stored floats, at most scaled and shifted.
static bool is_plain_vector(const struct tensor *tensor, int64_t count) {
    if (tensor == NULL || tensor_count(tensor) != count || tensor->piece_count != 1 ||
        tensor->type->kind != KIND_FLOAT) {
        return false;
    }
    struct view view = view_simplify(tensor->pieces[0].view);
    return view.stored != NULL && view.rank == 1 && view.stride[0] == 1 &&
           tensor->pieces[0].adjustment.kind != ADJUST_NEGATIVE_EXP;
}

static bool add_squares(struct context *context, const struct tensor *vector, float *sums) {
    const struct piece *piece = &vector->pieces[0];
    int64_t count = tensor_count(vector);
    float *values = arena_new(context->arena, float, (size_t)count);
    if (!stored_read(piece->view.stored, piece->view.offset, count, values, context->error)) {
        return false;
    }
    for (int64_t index = 0; index < count; index++) {
        float value = values[index];
        if (piece->adjustment.kind == ADJUST_LINEAR) {
            value = piece->adjustment.scale * value + piece->adjustment.shift;
        }
        sums[index] += value * value;
    }
    return true;
}

bool head_importance(struct context *context, const struct model *model, const struct tensor *head,
                     const float **importance) {
    int64_t columns = head->shape[0];
    const struct tensor *weight = model_tensor(model, "output_norm.weight");
    const struct tensor *bias = model_tensor(model, "output_norm.bias");
    if (head->shape[2] * head->shape[3] != 1 || !is_plain_vector(weight, columns) ||
        is_listed_as_rotated(model, head->name)) {
        return true;
    }
    float *squares = arena_new(context->arena, float, (size_t)columns);
    if (!add_squares(context, weight, squares) ||
        (is_plain_vector(bias, columns) && !add_squares(context, bias, squares))) {
        return false;
    }
    float total = 0;
    for (int64_t column = 0; column < columns; column++) {
        total += squares[column];
    }
    // The writer reports a norm that is not finite.
    if (isfinite(total) && total > 0) {
        *importance = squares;
    }
    return true;
}
