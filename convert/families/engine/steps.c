// The functions that make and rearrange tensors. Axes count from the slowest, as in PyTorch.
#include <inttypes.h>
#include <string.h>

#include "convert/families/engine/functions.h"
#include "convert/families/engine/lazy_tensor.h"
#include "convert/families/engine/sources.h"

#define MADE_LIMIT ((int64_t)1 << 40)

static int64_t whole(const struct arguments *arguments, size_t index) {
    return (int64_t)arguments->at[index].number;
}

static struct datum misfit(struct scope *scope, const char *wanted, int64_t number) {
    return scope_fail(scope, "the shape %s does not %s %" PRId64 " as the config implies",
                      shape_as_text(scope->context->arena, &scope->subject.tensor->shape), wanted,
                      number);
}

// The subject's size along the axis, or 0 if it has no such axis.
static int64_t size_along(const struct scope *scope, int64_t axis) {
    const struct shape *shape = &scope->subject.tensor->shape;
    return axis >= 0 && axis < shape->rank ? shape->size[axis] : 0;
}

static struct datum reshaped(struct scope *scope, struct shape shape) {
    return datum_tensor(lazy_reshape(scope->context->arena, scope->subject.tensor, shape));
}

static bool shape_from(struct scope *scope, const struct arguments *arguments,
                       struct shape *shape) {
    int64_t count = 1;
    *shape = (struct shape){.rank = (int)arguments->count};
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = whole(arguments, (size_t)axis);
        if (axis == VIEW_MAX_RANK || size < 1 || size > MADE_LIMIT / count) {
            scope_fail(scope, "the config implies a tensor with a size of %" PRId64, size);
            return false;
        }
        shape->size[axis] = size;
        count *= size;
    }
    return true;
}

static struct datum step_same(struct scope *scope, const struct arguments *arguments) {
    (void)arguments;
    return scope->subject;
}

static struct datum step_from(struct scope *scope, const struct arguments *arguments) {
    struct source *source = sources_find(scope, arguments->at[0].string, scope->is_bias);
    if (source == NULL) {
        return scope_fail(scope, "%s is missing",
                          sources_expected_name(scope, arguments->at[0].string, scope->is_bias));
    }
    return sources_take(scope, scope->context->arena, source);
}

static struct datum step_zeros(struct scope *scope, const struct arguments *arguments) {
    struct shape shape;
    if (!shape_from(scope, arguments, &shape)) {
        return NULL_DATUM;
    }
    struct arena *arena = scope->context->arena;
    struct lazy_tensor *zeros =
        lazy_of_view(arena, view_of_zeros(shape_count(&shape, 0, shape.rank)));
    return datum_tensor(lazy_reshape(arena, zeros, shape));
}

static struct datum step_tensor(struct scope *scope, const struct arguments *arguments) {
    struct datum list = arguments->at[0];
    float *values = arena_new(scope->context->arena, float, list.count);
    bool all_numbers = list.count > 0;
    for (size_t index = 0; index < list.count; index++) {
        struct datum item = datum_item(list, (int64_t)index);
        all_numbers = all_numbers && item.kind == DATUM_NUMBER;
        values[index] = (float)item.number;
    }
    if (!all_numbers) {
        return scope_fail(scope, "the config gives %s where a list of numbers belongs",
                          datum_text(scope->context->arena, list));
    }
    return datum_tensor(lazy_of_values(scope->context->arena, values, (int64_t)list.count));
}

static struct datum step_reshape(struct scope *scope, const struct arguments *arguments) {
    const struct shape *old = &scope->subject.tensor->shape;
    struct shape shape;
    if (!shape_from(scope, arguments, &shape)) {
        return NULL_DATUM;
    }
    int64_t count = shape_count(&shape, 0, shape.rank);
    return count == shape_count(old, 0, old->rank) ? reshaped(scope, shape)
                                                   : misfit(scope, "have a count of", count);
}

static struct datum step_squeeze(struct scope *scope, const struct arguments *arguments) {
    (void)arguments;
    const struct shape *old = &scope->subject.tensor->shape;
    struct shape shape = {.size = {1}};
    for (int axis = 0; axis < old->rank; axis++) {
        if (old->size[axis] != 1) {
            shape.size[shape.rank++] = old->size[axis];
        }
    }
    shape.rank += shape.rank == 0;
    return reshaped(scope, shape);
}

static struct datum step_split(struct scope *scope, const struct arguments *arguments) {
    struct shape shape = scope->subject.tensor->shape;
    int64_t axis = whole(arguments, 0);
    int64_t outer = whole(arguments, 1);
    int64_t size = size_along(scope, axis);
    if (outer < 1 || size == 0 || size % outer != 0 || shape.rank == VIEW_MAX_RANK) {
        return misfit(scope, "divide by", outer);
    }
    memmove(shape.size + axis + 1, shape.size + axis, (size_t)(shape.rank++ - axis) * sizeof size);
    shape.size[axis] = outer;
    shape.size[axis + 1] = size / outer;
    return reshaped(scope, shape);
}

static struct datum step_merge(struct scope *scope, const struct arguments *arguments) {
    struct shape shape = scope->subject.tensor->shape;
    int64_t axis = whole(arguments, 0);
    int64_t size = size_along(scope, axis) * size_along(scope, axis + 1);
    if (size == 0) {
        return misfit(scope, "have an axis", axis + 1);
    }
    memmove(shape.size + axis, shape.size + axis + 1, (size_t)(--shape.rank - axis) * sizeof size);
    shape.size[axis] = size;
    return reshaped(scope, shape);
}

static struct datum swapped(struct scope *scope, int64_t axis_a, int64_t axis_b) {
    const struct lazy_tensor *tensor = scope->subject.tensor;
    if (size_along(scope, axis_a) == 0 || size_along(scope, axis_b) == 0) {
        return misfit(scope, "have an axis", axis_a > axis_b ? axis_a : axis_b);
    }
    if (!lazy_is_strided(tensor)) {
        return scope_fail(scope, "a family's table swaps axes after joining or merging them");
    }
    struct view view = view_swap(tensor->pieces[0].view, (int)axis_a, (int)axis_b);
    struct lazy_tensor *result = lazy_of_view(scope->context->arena, view);
    result->pieces[0].adjustment = tensor->pieces[0].adjustment;
    return datum_tensor(result);
}

static struct datum step_swap(struct scope *scope, const struct arguments *arguments) {
    return swapped(scope, whole(arguments, 0), whole(arguments, 1));
}

static struct datum step_transpose(struct scope *scope, const struct arguments *arguments) {
    (void)arguments;
    int rank = scope->subject.tensor->shape.rank;
    return scope->is_bias ? scope->subject : swapped(scope, rank - 2, rank - 1);
}

static struct datum sliced(struct scope *scope, int64_t axis, int64_t first, int64_t count) {
    if (first < 0 || count < 1 || first + count > size_along(scope, axis)) {
        return misfit(scope, "have an axis that reaches", first + count);
    }
    return datum_tensor(
        lazy_slice(scope->context->arena, scope->subject.tensor, (int)axis, first, count));
}

static struct datum step_slice(struct scope *scope, const struct arguments *arguments) {
    return sliced(scope, whole(arguments, 0), whole(arguments, 1), whole(arguments, 2));
}

static struct datum step_part(struct scope *scope, const struct arguments *arguments) {
    int64_t first = 0;
    int64_t count = 0;
    int64_t total = 0;
    for (size_t index = 2; index < arguments->count; index++) {
        if ((int64_t)index - 2 == whole(arguments, 1)) {
            first = total;
            count = whole(arguments, index);
        }
        total += whole(arguments, index);
    }
    if (total != size_along(scope, whole(arguments, 0))) {
        return misfit(scope, "have an axis of", total);
    }
    return sliced(scope, whole(arguments, 0), first, count);
}

static struct datum joined(struct scope *scope, int64_t axis, struct datum list) {
    const struct lazy_tensor **tensors =
        arena_new(scope->context->arena, const struct lazy_tensor *, list.count);
    for (size_t index = 0; index < list.count; index++) {
        tensors[index] = datum_item(list, (int64_t)index).tensor;
        if (tensors[index] == NULL) {
            return NULL_DATUM;
        }
    }
    const struct lazy_tensor *result = NULL;
    if (list.count > 0 && axis >= 0 && axis < tensors[0]->shape.rank) {
        result = lazy_join(scope->context->arena, tensors, list.count, (int)axis);
    }
    return result != NULL ? datum_tensor(result)
                          : scope_fail(scope, "the tensors to be joined differ in shape");
}

static struct datum step_join(struct scope *scope, const struct arguments *arguments) {
    return joined(scope, whole(arguments, 0), datum_list(arguments->at + 1, arguments->count - 1));
}

static struct datum step_join_all(struct scope *scope, const struct arguments *arguments) {
    return joined(scope, whole(arguments, 0), arguments->at[1]);
}

static struct datum step_pad(struct scope *scope, const struct arguments *arguments) {
    const struct lazy_tensor *tensor = scope->subject.tensor;
    int64_t rows = size_along(scope, 0);
    int64_t added = whole(arguments, 0) - rows;
    if (rows == 0 || added < 0 || added > rows) {
        return misfit(scope, "pad to", whole(arguments, 0));
    }
    struct arena *arena = scope->context->arena;
    struct lazy_tensor *padded = lazy_new(arena, tensor->shape);
    int64_t row_size = shape_count(&tensor->shape, 1, tensor->shape.rank);
    padded->shape.size[0] += added;
    lazy_append(arena, padded, tensor, 0, rows * row_size);
    lazy_append(arena, padded, lazy_of_view(arena, view_of_zeros(rows * row_size)), 0,
                added * row_size);
    return datum_tensor(padded);
}

// transformers rotates each value with the one half a head away; ggml's plain rope rotates
// neighbours. So the two halves of each head's rotated rows are interleaved.
static struct datum step_rotary(struct scope *scope, const struct arguments *arguments) {
    const struct lazy_tensor *tensor = scope->subject.tensor;
    int64_t heads = whole(arguments, 0);
    int64_t head_size = heads > 0 ? size_along(scope, 0) / heads : 0;
    int64_t rotated = arguments->count > 1 ? whole(arguments, 1) : head_size;
    int64_t first = whole(arguments, 2);
    if (head_size * heads != size_along(scope, 0) || rotated < 2 || rotated % 2 != 0 || first < 0 ||
        first + rotated > head_size || tensor->shape.rank > 2 || !lazy_is_strided(tensor)) {
        return misfit(scope, "have a head count of", heads);
    }
    struct arena *arena = scope->context->arena;
    struct view by_head = view_split(tensor->pieces[0].view, 0, heads);
    struct view halves = view_split(view_slice(by_head, 1, first, rotated), 1, 2);
    struct lazy_tensor *pairs = lazy_of_view(arena, view_swap(halves, 1, 2));
    pairs->pieces[0].adjustment = tensor->pieces[0].adjustment;
    if (rotated == head_size) {
        return datum_tensor(lazy_reshape(arena, pairs, tensor->shape));
    }
    struct lazy_tensor *result = lazy_new(arena, tensor->shape);
    int64_t row = shape_count(&tensor->shape, 1, tensor->shape.rank);
    for (int64_t head = 0; head < heads; head++) {
        lazy_append(arena, result, tensor, head * head_size * row, first * row);
        lazy_append(arena, result, pairs, head * rotated * row, rotated * row);
        lazy_append(arena, result, tensor, (head * head_size + first + rotated) * row,
                    (head_size - first - rotated) * row);
    }
    return datum_tensor(result);
}

static struct datum adjusted(struct scope *scope, struct adjustment adjustment) {
    const struct lazy_tensor *tensor = scope->subject.tensor;
    struct lazy_tensor *result = lazy_new(scope->context->arena, tensor->shape);
    result->pieces = arena_copy(scope->context->arena, tensor->pieces,
                                tensor->piece_count * sizeof(struct piece));
    result->piece_count = tensor->piece_count;
    for (size_t index = 0; index < tensor->piece_count; index++) {
        if (tensor->pieces[index].adjustment.kind != ADJUST_NONE) {
            return scope_fail(scope, "a family's table changes the same values twice");
        }
        result->pieces[index].adjustment = adjustment;
    }
    return datum_tensor(result);
}

static struct datum step_add(struct scope *scope, const struct arguments *arguments) {
    return adjusted(scope, (struct adjustment){ADJUST_LINEAR, 1, (float)arguments->at[0].number});
}

static struct datum step_scale(struct scope *scope, const struct arguments *arguments) {
    // Adding -0 changes nothing, not even the sign of a zero.
    float shift = arguments->count > 1 ? (float)arguments->at[1].number : -0.0F;
    return adjusted(scope,
                    (struct adjustment){ADJUST_LINEAR, (float)arguments->at[0].number, shift});
}

static struct datum step_negative_exp(struct scope *scope, const struct arguments *arguments) {
    (void)arguments;
    return adjusted(scope, (struct adjustment){.kind = ADJUST_NEGATIVE_EXP});
}

const struct function step_functions[] = {
    {"same", "|", step_same},
    {"from", "s", step_from},
    {"zeros", "w*", step_zeros},
    {"tensor", "l", step_tensor},
    {"reshape", "|w*", step_reshape},
    {"squeeze", "|", step_squeeze},
    {"split", "|ww", step_split},
    {"merge", "|w", step_merge},
    {"swap", "|ww", step_swap},
    {"transpose", "|", step_transpose},
    {"slice", "|www", step_slice},
    {"part", "|www*", step_part},
    {"join", "wt*", step_join},
    {"join_all", "wl", step_join_all},
    {"pad", "|w", step_pad},
    {"rotary", "|w?ww", step_rotary},
    {"add", "|n", step_add},
    {"scale", "|n?n", step_scale},
    {"negative_exp", "|", step_negative_exp},
    {0},
};
