#include "convert/families/engine/lazy_tensor.h"

#include <inttypes.h>
#include <string.h>

#define READ_LIMIT ((int64_t)64 << 20)

int64_t shape_count(const struct shape *shape, int first, int end) {
    int64_t count = 1;
    for (int axis = first; axis < end; axis++) {
        count *= shape->size[axis];
    }
    return count;
}

static bool shape_equals(const struct shape *a, const struct shape *b) {
    return a->rank == b->rank && memcmp(a->size, b->size, (size_t)a->rank * sizeof a->size[0]) == 0;
}

const char *shape_as_text(struct arena *arena, const struct shape *shape) {
    const char *text = "";
    for (int axis = 0; axis < shape->rank; axis++) {
        const char *size =
            shape->size[axis] < 0 ? "any" : arena_format(arena, "%" PRId64, shape->size[axis]);
        text = arena_format(arena, "%s%s%s", text, axis > 0 ? ", " : "", size);
    }
    return arena_format(arena, "[%s]", text);
}

static struct shape shape_of_view(const struct view *view) {
    struct shape shape = {.rank = view->rank};
    memcpy(shape.size, view->size, sizeof shape.size);
    return shape;
}

struct lazy_tensor *lazy_new(struct arena *arena, struct shape shape) {
    struct lazy_tensor *tensor = arena_new(arena, struct lazy_tensor, 1);
    tensor->shape = shape;
    return tensor;
}

static struct lazy_tensor *lazy_of_piece(struct arena *arena, struct piece piece) {
    struct lazy_tensor *tensor = lazy_new(arena, shape_of_view(&piece.view));
    tensor->pieces = arena_copy(arena, &piece, sizeof piece);
    tensor->piece_count = 1;
    return tensor;
}

struct lazy_tensor *lazy_of_view(struct arena *arena, struct view view) {
    return lazy_of_piece(arena, (struct piece){.view = view});
}

struct lazy_tensor *lazy_of_values(struct arena *arena, const float *values, int64_t count) {
    return lazy_of_view(arena, view_of_values(arena, values, count));
}

void lazy_append(struct arena *arena, struct lazy_tensor *tensor, const struct lazy_tensor *from,
                 int64_t first, int64_t count) {
    for (size_t index = 0; index < from->piece_count && count > 0; index++) {
        const struct piece *piece = &from->pieces[index];
        int64_t size = view_count(&piece->view);
        if (first >= size) {
            first -= size;
            continue;
        }
        int64_t taken = count < size - first ? count : size - first;
        struct view parts[VIEW_MAX_PARTS];
        size_t part_count = view_cut(piece->view, first, taken, parts);
        for (size_t part = 0; part < part_count; part++) {
            *arena_push(arena, tensor->pieces, tensor->piece_count) =
                (struct piece){parts[part], piece->adjustment};
        }
        first = 0;
        count -= taken;
    }
}

bool lazy_is_strided(const struct lazy_tensor *tensor) {
    if (tensor->piece_count != 1) {
        return false;
    }
    struct shape shape = shape_of_view(&tensor->pieces[0].view);
    return shape_equals(&shape, &tensor->shape);
}

// Gives a view another shape, if each new axis lies within one of its runs.
static bool reshape_view(struct view *view, const struct shape *shape) {
    struct view runs = view_simplify(*view);
    struct view reshaped = {.stored = runs.stored, .offset = runs.offset, .rank = shape->rank};
    int run = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        run += runs.size[run] == 1 && run + 1 < runs.rank;
        if (runs.size[run] % shape->size[axis] != 0) {
            return false;
        }
        runs.size[run] /= shape->size[axis];
        reshaped.size[axis] = shape->size[axis];
        reshaped.stride[axis] = runs.stride[run] * runs.size[run];
    }
    *view = reshaped;
    return true;
}

struct lazy_tensor *lazy_reshape(struct arena *arena, const struct lazy_tensor *tensor,
                                 struct shape shape) {
    struct piece piece = tensor->pieces[0];
    if (tensor->piece_count == 1 && reshape_view(&piece.view, &shape)) {
        return lazy_of_piece(arena, piece);
    }
    struct lazy_tensor *reshaped = arena_copy(arena, tensor, sizeof *tensor);
    reshaped->shape = shape;
    return reshaped;
}

struct lazy_tensor *lazy_slice(struct arena *arena, const struct lazy_tensor *tensor, int axis,
                               int64_t first, int64_t count) {
    if (lazy_is_strided(tensor)) {
        struct piece piece = tensor->pieces[0];
        piece.view = view_slice(piece.view, axis, first, count);
        return lazy_of_piece(arena, piece);
    }
    const struct shape *shape = &tensor->shape;
    struct lazy_tensor *slice = lazy_new(arena, *shape);
    slice->shape.size[axis] = count;
    int64_t inner = shape_count(shape, axis + 1, shape->rank);
    for (int64_t outer = 0; outer < shape_count(shape, 0, axis); outer++) {
        lazy_append(arena, slice, tensor, (outer * shape->size[axis] + first) * inner,
                    count * inner);
    }
    return slice;
}

struct lazy_tensor *lazy_join(struct arena *arena, const struct lazy_tensor *const *tensors,
                              size_t count, int axis) {
    struct shape shape = tensors[0]->shape;
    int64_t total = 0;
    for (size_t index = 0; index < count; index++) {
        shape.size[axis] = tensors[index]->shape.size[axis];
        if (!shape_equals(&shape, &tensors[index]->shape)) {
            return NULL;
        }
        total += shape.size[axis];
    }
    shape.size[axis] = total;
    struct lazy_tensor *joined = lazy_new(arena, shape);
    for (int64_t outer = 0; outer < shape_count(&shape, 0, axis); outer++) {
        for (size_t index = 0; index < count; index++) {
            int64_t run = shape_count(&tensors[index]->shape, axis, shape.rank);
            lazy_append(arena, joined, tensors[index], outer * run, run);
        }
    }
    return joined;
}

struct lazy_tensor *lazy_stack(struct arena *arena, const struct lazy_tensor *const *tensors,
                               size_t count) {
    const struct shape *each = &tensors[0]->shape;
    if (each->rank == VIEW_MAX_RANK) {
        return NULL;
    }
    struct shape shape = {.rank = each->rank + 1, .size = {(int64_t)count}};
    memcpy(shape.size + 1, each->size, (size_t)each->rank * sizeof each->size[0]);
    for (size_t index = 0; index < count; index++) {
        if (!shape_equals(each, &tensors[index]->shape)) {
            return NULL;
        }
    }
    // The pieces grow elsewhere, so that only their last array is kept.
    struct arena *scratch = arena_create_scratch(arena);
    struct lazy_tensor grown = {0};
    for (size_t index = 0; index < count; index++) {
        lazy_append(scratch, &grown, tensors[index], 0, shape_count(each, 0, each->rank));
    }
    struct lazy_tensor *stack = lazy_new(arena, shape);
    stack->pieces = arena_copy(arena, grown.pieces, grown.piece_count * sizeof *grown.pieces);
    stack->piece_count = grown.piece_count;
    arena_destroy(scratch);
    return stack;
}

static bool read_piece(struct context *context, const struct piece *piece, float *values) {
    const struct view *view = &piece->view;
    int64_t reach = view_reach(view);
    if (reach > READ_LIMIT) {
        return fail(context->error, FAULT_INPUT, "%s is too large for its role",
                    view->stored->name);
    }
    struct arena *scratch = arena_create_scratch(context->arena);
    float *stored = arena_new(scratch, float, (size_t)reach);
    bool ok = view->stored == NULL ||
              stored_read(view->stored, view->offset, reach, stored, context->error);
    for (int64_t index = 0, count = view_count(view); ok && index < count; index++) {
        int64_t place = 0;
        int64_t rest = index;
        for (int axis = view->rank - 1; axis >= 0; axis--) {
            place += rest % view->size[axis] * view->stride[axis];
            rest /= view->size[axis];
        }
        values[index] = stored[place];
    }
    adjustment_apply(piece->adjustment, values, view_count(view));
    arena_destroy(scratch);
    return ok;
}

float *lazy_read(struct context *context, const struct lazy_tensor *tensor) {
    int64_t count = shape_count(&tensor->shape, 0, tensor->shape.rank);
    float *values = arena_new(context->arena, float, (size_t)count);
    float *next = values;
    for (size_t index = 0; index < tensor->piece_count; index++) {
        if (!read_piece(context, &tensor->pieces[index], next)) {
            return NULL;
        }
        next += view_count(&tensor->pieces[index].view);
    }
    return values;
}
