#include "convert/lora/factors.h"

#include <string.h>

#include "convert/lora/low_rank.h"
#include "core/support/numbers.h"

// The indices that a view picks along one side of a matrix, as views without a tensor.
struct sides {
    int64_t matrix;
    struct view rows;
    struct view columns;
    bool is_transposed; // the rows change fastest
};

static bool add_axis(struct view *view, int64_t size, int64_t stride) {
    if (size > 1 && view->rank < VIEW_MAX_RANK - 1) {
        view->size[view->rank] = size;
        view->stride[view->rank++] = stride;
        return true;
    }
    return size == 1;
}

static int64_t last_index(const struct view *side) {
    return side->offset + view_reach(side) - 1;
}

// Fails unless the view runs over all its rows outside all its columns, or the other way round.
static bool find_sides(struct view view, int64_t height, int64_t width, struct sides *sides) {
    view = view_simplify(view);
    *sides = (struct sides){.matrix = view.offset / (height * width),
                            .rows.offset = view.offset / width % height,
                            .columns.offset = view.offset % width};
    bool rows_follow = false;
    bool columns_follow = false;
    for (int axis = 0; axis < view.rank; axis++) {
        const int64_t stride = view.stride[axis];
        // An axis may run through the columns and on into the next rows.
        const int64_t across = stride % width == 0 ? 1 : MIN(view.size[axis], width / stride);
        if (across == 0 || view.size[axis] % across != 0 ||
            (across < view.size[axis] && across * stride % width != 0)) {
            return false;
        }
        const int64_t down = view.size[axis] / across;
        rows_follow |= down > 1 && sides->columns.rank > 0;
        if (!add_axis(&sides->rows, down, across * stride / width)) {
            return false;
        }
        columns_follow |= across > 1 && sides->rows.rank > 0;
        if (!add_axis(&sides->columns, across, stride)) {
            return false;
        }
    }
    sides->is_transposed = rows_follow;
    return !(rows_follow && columns_follow) && last_index(&sides->rows) < height &&
           last_index(&sides->columns) < width;
}

// A view of a factor's matrix that picks `side`, one `step` for each index, and all of the rank.
static struct view picked(const struct stored *factor, int64_t matrix, const struct view *side,
                          int64_t step, struct view rank, bool is_rank_first) {
    const int64_t size = factor->shape[factor->rank - 2] * factor->shape[factor->rank - 1];
    struct view view = {
        .stored = factor, .offset = matrix * size + side->offset * step, .rank = side->rank + 1};
    for (int axis = 0; axis < side->rank; axis++) {
        view.size[axis + is_rank_first] = side->size[axis];
        view.stride[axis + is_rank_first] = side->stride[axis] * step;
    }
    view.size[is_rank_first ? 0 : side->rank] = rank.size[0];
    view.stride[is_rank_first ? 0 : side->rank] = rank.stride[0];
    return view;
}

static bool are_same_view(const struct view *a, const struct view *b) {
    return a->stored == b->stored && a->offset == b->offset && a->rank == b->rank &&
           memcmp(a->size, b->size, sizeof a->size) == 0 &&
           memcmp(a->stride, b->stride, sizeof a->stride) == 0;
}

struct splitting {
    struct arena *arena;
    const struct tensor *tensor;
    float alpha;
    struct factors *factors;
    int64_t position; // in the tensor
};

// All parts of one matrix share its lora_a.
static bool split_part(struct splitting *splitting, struct view part, float adjustment) {
    const struct low_rank *sum = low_rank_of(part.stored);
    const int64_t *shape = splitting->tensor->shape;
    const int64_t rank = low_rank_rank(sum);
    const int64_t width = sum->base->shape[sum->base->rank - 1];
    struct factors *factors = splitting->factors;
    struct sides sides;
    if (!find_sides(part, sum->base->shape[sum->base->rank - 2], width, &sides) ||
        (factors->b_count > 0 && rank != factors->rank)) {
        return false;
    }
    const struct view left =
        picked(sum->left, sides.matrix, &sides.rows, rank,
               (struct view){.size = {rank}, .stride = {1}}, sides.is_transposed);
    const struct view right =
        picked(sum->right, sides.matrix, &sides.columns, 1,
               (struct view){.size = {rank}, .stride = {width}}, !sides.is_transposed);
    const struct view *a = sides.is_transposed ? &left : &right;
    if (splitting->position % (shape[0] * shape[1]) == 0) {
        arena_push(splitting->arena, factors->a, factors->a_count)->view = *a;
    }
    // One alpha serves the whole file, so lora_b takes up what this module's differs by.
    const float scale = sum->scale / (float)((double)splitting->alpha / (double)rank) * adjustment;
    *arena_push(splitting->arena, factors->b, factors->b_count) = (struct piece){
        sides.is_transposed ? right : left, {scale != 1 ? ADJUST_LINEAR : ADJUST_NONE, scale, 0}};
    factors->rank = rank;
    splitting->position += view_count(&part);
    return view_count(a) == rank * shape[0] &&
           are_same_view(a, &factors->a[factors->a_count - 1].view);
}

static bool split_piece(struct splitting *splitting, const struct piece *piece) {
    const struct adjustment adjustment = piece->adjustment;
    if (piece->view.stored == NULL || low_rank_of(piece->view.stored) == NULL ||
        adjustment.kind == ADJUST_NEGATIVE_EXP) {
        return false;
    }
    const int64_t size = splitting->tensor->shape[0] * splitting->tensor->shape[1];
    const int64_t total = view_count(&piece->view);
    for (int64_t first = 0, count = 0; first < total; first += count) {
        count = MIN(total - first, size - splitting->position % size);
        struct view parts[VIEW_MAX_PARTS];
        const size_t part_count = view_cut(piece->view, first, count, parts);
        for (size_t index = 0; index < part_count; index++) {
            if (!split_part(splitting, parts[index],
                            adjustment.kind == ADJUST_LINEAR ? adjustment.scale : 1)) {
                return false;
            }
        }
    }
    return true;
}

bool factors_find(struct arena *arena, const struct tensor *tensor, float alpha,
                  struct factors *factors) {
    struct splitting splitting = {arena, tensor, alpha, factors, 0};
    *factors = (struct factors){0};
    for (size_t index = 0; index < tensor->piece_count; index++) {
        if (!split_piece(&splitting, &tensor->pieces[index])) {
            return false;
        }
    }
    return tensor->rank >= 2;
}
