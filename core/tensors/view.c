#include "core/tensors/view.h"

struct view view_of(const struct stored *stored) {
    struct view view = {.stored = stored, .rank = stored->rank};
    int64_t stride = 1;
    for (int axis = stored->rank - 1; axis >= 0; axis--) {
        view.size[axis] = stored->shape[axis];
        view.stride[axis] = stride;
        stride *= stored->shape[axis];
    }
    return view;
}

struct view view_of_zeros(int64_t count) {
    return (struct view){.rank = 1, .size = {count}};
}

struct view view_of_values(struct arena *arena, const float *values, int64_t count) {
    struct stored *stored = arena_new(arena, struct stored, 1);
    *stored = (struct stored){
        .name = "generated values",
        .rank = 1,
        .shape = {count},
        .encoding = &plain_encoding,
        .type = type_of(TYPE_F32),
        .bytes =
            bytes_from_memory(arena, "generated values", values, (size_t)count * sizeof *values),
    };
    return view_of(stored);
}

int64_t view_count(const struct view *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++) {
        count *= view->size[axis];
    }
    return count;
}

int64_t view_reach(const struct view *view) {
    int64_t last = 0;
    for (int axis = 0; axis < view->rank; axis++) {
        last += (view->size[axis] - 1) * view->stride[axis];
    }
    return last + 1;
}

struct view view_split(struct view view, int axis, int64_t outer) {
    for (int later = view.rank++; later > axis; later--) {
        view.size[later] = view.size[later - 1];
        view.stride[later] = view.stride[later - 1];
    }
    view.size[axis] = outer;
    view.size[axis + 1] /= outer;
    view.stride[axis] *= view.size[axis + 1];
    return view;
}

struct view view_slice(struct view view, int axis, int64_t first, int64_t count) {
    view.offset += first * view.stride[axis];
    view.size[axis] = count;
    return view;
}

struct view view_swap(struct view view, int axis_a, int axis_b) {
    struct view swapped = view;
    swapped.size[axis_a] = view.size[axis_b];
    swapped.stride[axis_a] = view.stride[axis_b];
    swapped.size[axis_b] = view.size[axis_a];
    swapped.stride[axis_b] = view.stride[axis_a];
    return swapped;
}

struct view view_simplify(struct view view) {
    struct view simple = {.stored = view.stored, .offset = view.offset};
    for (int axis = 0; axis < view.rank; axis++) {
        if (view.size[axis] == 1) {
            continue;
        }
        int last = simple.rank - 1;
        if (last >= 0 && simple.stride[last] == view.size[axis] * view.stride[axis]) {
            simple.size[last] *= view.size[axis];
        } else {
            last = simple.rank++;
            simple.size[last] = view.size[axis];
        }
        simple.stride[last] = view.stride[axis];
    }
    if (simple.rank == 0) {
        simple.rank = 1;
        simple.size[0] = 1;
        simple.stride[0] = 1;
    }
    return simple;
}

size_t view_cut(struct view view, int64_t first, int64_t count, struct view parts[VIEW_MAX_PARTS]) {
    view = view_simplify(view);
    size_t part_count = 0;
    for (int64_t end = first + count; first < end;) {
        // The part is as many whole steps of one axis as fit, taken on the slowest axis that
        // allows.
        int axis = view.rank - 1;
        int64_t step = 1;
        while (axis > 0 && first % (step * view.size[axis]) == 0 &&
               step * view.size[axis] <= end - first) {
            step *= view.size[axis--];
        }
        int64_t index = first / step;
        int64_t steps = (end - first) / step;
        int64_t steps_left = view.size[axis] - index % view.size[axis];
        steps = steps < steps_left ? steps : steps_left;
        struct view part = view;
        for (int outer = axis; outer >= 0; outer--) {
            part = view_slice(part, outer, index % view.size[outer], outer == axis ? steps : 1);
            index /= view.size[outer];
        }
        parts[part_count++] = view_simplify(part);
        first += steps * step;
    }
    return part_count;
}
