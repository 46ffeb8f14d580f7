#include "convert/containers/derived.h"

#include "convert/containers/rearranged.h"
#include "convert/containers/tensor_set.h"
#include "core/tensors/box.h"

#define FLIP_ROWS 256

struct stored *indexed_new(struct arena *arena, const char *name, const struct stored *stack,
                           int64_t index) {
    struct stored *flat = stored_renamed(arena, stack, stack->name);
    const int64_t size = stored_count(stack) / stack->shape[0];
    flat->rank = 2;
    flat->shape[1] = size;
    struct stored *item = rows_new(arena, name, flat, index, 1);
    item->rank = stack->rank - 1;
    for (int axis = 0; axis < item->rank; axis++) {
        item->shape[axis] = stack->shape[axis + 1];
    }
    return item;
}

struct stored *rows_new(struct arena *arena, const char *name, const struct stored *matrix,
                        int64_t first, int64_t count) {
    return joined_new(arena, name, &(struct row_range){matrix, first, count}, 1);
}

struct interleaved {
    const struct stored *parts[2];
    int64_t run_sizes[2];
};

// How many of a part's elements come before `position` of the whole.
static int64_t part_position(const struct interleaved *weave, int part, int64_t position) {
    const int64_t period = weave->run_sizes[0] + weave->run_sizes[1];
    const int64_t within = position % period - (part == 0 ? 0 : weave->run_sizes[0]);
    return position / period * weave->run_sizes[part] +
           MAX(MIN(within, weave->run_sizes[part]), (int64_t)0);
}

static void interleaved_needs(const struct stored *stored, int64_t first, int64_t count,
                              struct span_list *list) {
    const struct interleaved *weave = stored->details;
    for (int part = 0; part < 2; part++) {
        const int64_t begin = part_position(weave, part, first);
        const int64_t end = part_position(weave, part, first + count);
        if (end > begin) {
            weave->parts[part]->encoding->needs(weave->parts[part], begin, end - begin, list);
        }
    }
}

// As much of the elements from `first` on as lies in one run.
static struct row_range next_run(const struct stored *stored, int64_t first, int64_t count) {
    const struct interleaved *weave = stored->details;
    const int64_t period = weave->run_sizes[0] + weave->run_sizes[1];
    const int part = first % period >= weave->run_sizes[0];
    const int64_t left = (part == 0 ? weave->run_sizes[0] : period) - first % period;
    return (struct row_range){weave->parts[part], part_position(weave, part, first),
                              MIN(count, left)};
}

static void interleaved_decode(const struct stored *stored, const struct fetched *fetched,
                               int64_t first, int64_t count, float *values) {
    for (const int64_t end = first + count; first < end;) {
        const struct row_range run = next_run(stored, first, end - first);
        run.stored->encoding->decode(run.stored, fetched, run.first, run.count, values);
        values += run.count;
        first += run.count;
    }
}

static void interleaved_copy(const struct stored *stored, const struct fetched *fetched,
                             int64_t first, int64_t count, void *blocks) {
    uint8_t *out = blocks;
    for (const int64_t end = first + count; first < end;) {
        const struct row_range run = next_run(stored, first, end - first);
        run.stored->encoding->copy_blocks(run.stored, fetched, run.first, run.count, out);
        out += type_bytes(stored->type, run.count);
        first += run.count;
    }
}

struct stored *interleaved_new(struct arena *arena, struct stored place, const struct stored *a,
                               const struct stored *b, int64_t runs) {
    static const struct encoding encoding = {"interleaved", interleaved_needs, interleaved_decode,
                                             interleaved_copy};
    const struct interleaved weave = {{a, b}, {stored_count(a) / runs, stored_count(b) / runs}};
    place.encoding = &encoding;
    place.type = a->type == b->type ? a->type : NULL;
    place.bytes = a->bytes;
    place.offset = a->offset;
    place.details = arena_copy(arena, &weave, sizeof weave);
    return arena_copy(arena, &place, sizeof place);
}

static int64_t matrix_size(const struct stored *stored) {
    return stored->shape[stored->rank - 2] * stored->shape[stored->rank - 1];
}

static void flipped_needs(const struct stored *stored, int64_t first, int64_t count,
                          struct span_list *list) {
    const struct stored *source = stored->details;
    const int64_t size = matrix_size(stored);
    const int64_t begin = first / size * size;
    source->encoding->needs(source, begin, divide_up(first + count, size) * size - begin, list);
}

// A tile's column is a run of one of the source's rows.
static void flipped_decode(const struct stored *stored, const struct fetched *fetched,
                           int64_t first, int64_t count, float *values) {
    const struct stored *source = stored->details;
    const int64_t height = stored->shape[stored->rank - 2];
    const int64_t width = stored->shape[stored->rank - 1];
    const int64_t size = height * width;
    float run[FLIP_ROWS];
    for (int64_t start = first / size * size; start < first + count; start += size) {
        struct tiling tiling = {.first = MAX(first, start) - start,
                                .end = MIN(first + count - start, size),
                                .width = width,
                                .most_rows = FLIP_ROWS,
                                .most_columns = 1};
        for (struct box tile; tiling_next(&tiling, &tile);) {
            source->encoding->decode(source, fetched, start + tile.column * height + tile.row,
                                     tile.rows, run);
            for (int64_t row = 0; row < tile.rows; row++) {
                values[start + (tile.row + row) * width + tile.column - first] = run[row];
            }
        }
    }
}

struct stored *flipped_new(struct arena *arena, const char *name, const struct stored *matrices) {
    static const struct encoding encoding = {"flipped", flipped_needs, flipped_decode, NULL};
    struct stored *flipped = stored_renamed(arena, matrices, name);
    flipped->shape[flipped->rank - 2] = matrices->shape[matrices->rank - 1];
    flipped->shape[flipped->rank - 1] = matrices->shape[matrices->rank - 2];
    flipped->encoding = &encoding;
    flipped->type = NULL;
    flipped->details = matrices;
    return flipped;
}

struct mapped {
    const struct stored *source;
    value_map *map;
    const void *user;
};

static void mapped_needs(const struct stored *stored, int64_t first, int64_t count,
                         struct span_list *list) {
    const struct stored *source = ((const struct mapped *)stored->details)->source;
    source->encoding->needs(source, first, count, list);
}

static void mapped_decode(const struct stored *stored, const struct fetched *fetched, int64_t first,
                          int64_t count, float *values) {
    const struct mapped *mapped = stored->details;
    mapped->source->encoding->decode(mapped->source, fetched, first, count, values);
    mapped->map(mapped->user, first, count, values);
}

struct stored *mapped_new(struct arena *arena, const struct stored *source, value_map *map,
                          const void *user) {
    static const struct encoding encoding = {"computed", mapped_needs, mapped_decode, NULL};
    const struct mapped details = {source, map, user};
    struct stored *mapped = stored_renamed(arena, source, source->name);
    mapped->encoding = &encoding;
    mapped->type = NULL;
    mapped->details = arena_copy(arena, &details, sizeof details);
    return mapped;
}

static void add_shift(const void *user, int64_t first, int64_t count, float *values) {
    (void)first;
    const float shift = *(const float *)user;
    for (int64_t index = 0; index < count; index++) {
        values[index] += shift;
    }
}

struct stored *shifted_new(struct arena *arena, const struct stored *source, float shift) {
    return mapped_new(arena, source, add_shift, arena_copy(arena, &shift, sizeof shift));
}
