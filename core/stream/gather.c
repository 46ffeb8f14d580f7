#include "core/stream/gather.h"

#include <string.h>

#include "core/support/numbers.h"

// A strided view is moved in tiles: TILE_RUNS runs of the source, each up to TILE_SPAN values.
#define TILE_RUNS 32
#define TILE_SPAN 128

void part_walk_start(struct part_walk *walk, const struct tensor *tensor, int64_t first_row,
                     int64_t rows) {
    walk->first = first_row * tensor->shape[0];
    walk->piece = tensor_find_piece(tensor, &walk->first);
    walk->count = rows * tensor->shape[0];
    walk->part_count = 0;
    walk->next_part = 0;
}

const struct view *part_walk_next(struct part_walk *walk) {
    if (walk->next_part == walk->part_count) {
        if (walk->count == 0) {
            return NULL;
        }
        while (walk->first >= view_count(&walk->piece->view)) {
            walk->first -= view_count(&walk->piece->view);
            walk->piece++;
        }
        int64_t taken = MIN(walk->count, view_count(&walk->piece->view) - walk->first);
        walk->part_count = view_cut(walk->piece->view, walk->first, taken, walk->parts);
        walk->next_part = 0;
        walk->first += taken;
        walk->count -= taken;
    }
    return &walk->parts[walk->next_part++];
}

const void *rows_in_place(const struct tensor *tensor, const struct type *type,
                          const struct fetched *fetched, int64_t first_row, int64_t rows) {
    struct part_walk walk;
    part_walk_start(&walk, tensor, first_row, rows);
    const struct view *part = part_walk_next(&walk);
    const struct stored *stored = part->stored;
    if (stored == NULL || stored->encoding != &plain_encoding || stored->type != type ||
        walk.piece->adjustment.kind != ADJUST_NONE || part->rank != 1 || part->stride[0] != 1 ||
        part->size[0] != rows * tensor->shape[0]) {
        return NULL;
    }
    const uint8_t *data =
        fetched_at(fetched, stored->bytes, stored->offset + type_bytes(type, part->offset));
    size_t alignment = type->block_values == 1 ? (size_t)type->block_bytes : 1;
    return (uintptr_t)data % alignment == 0 ? data : NULL;
}

// One part on its way to the output.
struct move {
    const struct view *view;
    const struct type *type;
    const struct fetched *fetched;
    int64_t out_stride[VIEW_MAX_RANK];
    int dense_axis; // the one along which the source's values lie closest
    uint8_t *out;
};

static void read_run(const struct move *move, int64_t first, int64_t count, void *out) {
    const struct stored *stored = move->view->stored;
    if (stored->type == move->type) {
        stored->encoding->copy_blocks(stored, move->fetched, first, count, out);
    } else {
        stored->encoding->decode(stored, move->fetched, first, count, out);
    }
}

struct tile {
    _Alignas(64) uint8_t runs[TILE_RUNS][TILE_SPAN * sizeof(double)];
    int64_t run_count;
    int64_t length; // values wanted of each run
    int64_t step;   // between them
};

static inline __attribute__((always_inline)) void
scatter_values(const struct tile *tile, size_t size, int64_t out_stride, uint8_t *out) {
    for (int64_t index = 0; index < tile->length; index++) {
        for (int64_t run = 0; run < tile->run_count; run++) {
            memcpy(out + (index * out_stride + run) * size,
                   tile->runs[run] + index * tile->step * size, size);
        }
    }
}

// A constant size lets the compiler turn each copy into one move.
static void scatter_tile(const struct tile *tile, size_t size, int64_t out_stride, uint8_t *out) {
    if (size == 2) {
        scatter_values(tile, 2, out_stride, out);
    } else if (size == 4) {
        scatter_values(tile, 4, out_stride, out);
    } else {
        scatter_values(tile, size, out_stride, out);
    }
}

// Moves the plane of the dense axis and the last axis, which may be one and the same.
static void move_plane(const struct move *move, int64_t from, int64_t to) {
    const struct view *view = move->view;
    int dense = move->dense_axis;
    int last = view->rank - 1;
    int64_t run_total = dense == last ? 1 : view->size[last];
    size_t size = (size_t)move->type->block_bytes;
    struct tile tile;
    tile.step = view->stride[dense];
    int64_t longest = (TILE_SPAN - 1) / MAX(tile.step, (int64_t)1) + 1;
    for (int64_t index = 0; index < view->size[dense]; index += longest) {
        tile.length = MIN(longest, view->size[dense] - index);
        for (int64_t first_run = 0; first_run < run_total; first_run += TILE_RUNS) {
            tile.run_count = MIN((int64_t)TILE_RUNS, run_total - first_run);
            for (int64_t run = 0; run < tile.run_count; run++) {
                read_run(move, from + index * tile.step + (first_run + run) * view->stride[last],
                         (tile.length - 1) * tile.step + 1, tile.runs[run]);
            }
            scatter_tile(&tile, size, move->out_stride[dense],
                         move->out + (to + index * move->out_stride[dense] + first_run) * size);
        }
    }
}

static void move_axis(const struct move *move, int axis, int64_t from, int64_t to) {
    const struct view *view = move->view;
    if (axis == view->rank - 1) {
        if (view->stride[axis] == 1) {
            read_run(move, from, view->size[axis], move->out + type_bytes(move->type, to));
        } else {
            move_plane(move, from, to);
        }
        return;
    }
    int64_t steps = axis == move->dense_axis ? 1 : view->size[axis];
    for (int64_t index = 0; index < steps; index++) {
        move_axis(move, axis + 1, from + index * view->stride[axis],
                  to + index * move->out_stride[axis]);
    }
}

static void move_part(const struct view *view, const struct type *type,
                      const struct fetched *fetched, void *out) {
    int last = view->rank - 1;
    struct move move = {view, type, fetched, .dense_axis = last, .out = out};
    int64_t stride = 1;
    for (int axis = last; axis >= 0; axis--) {
        move.out_stride[axis] = stride;
        stride *= view->size[axis];
        if (view->stride[axis] > 0 && view->stride[axis] < view->stride[move.dense_axis]) {
            move.dense_axis = axis;
        }
    }
    move_axis(&move, 0, view->offset, 0);
}

void rows_gather(const struct tensor *tensor, const struct type *type,
                 const struct fetched *fetched, int64_t first_row, int64_t rows, void *out) {
    struct part_walk walk;
    part_walk_start(&walk, tensor, first_row, rows);
    for (const struct view *part; (part = part_walk_next(&walk)) != NULL;) {
        int64_t count = view_count(part);
        if (part->stored == NULL) {
            memset(out, 0, type_bytes(type, count));
        } else {
            move_part(part, type, fetched, out);
        }
        adjustment_apply(walk.piece->adjustment, out, count);
        out = (uint8_t *)out + type_bytes(type, count);
    }
}
