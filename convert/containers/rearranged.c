#include "convert/containers/rearranged.h"

#include <string.h>

#include "core/support/numbers.h"

#define BATCH 2048

static void strided_needs(const struct stored *stored, int64_t first, int64_t count,
                          struct span_list *list) {
    const struct view *view = stored->details;
    struct view parts[VIEW_MAX_PARTS];
    const size_t part_count = view_cut(*view, first, count, parts);
    int64_t begin = INT64_MAX;
    int64_t end = 0;
    for (size_t index = 0; index < part_count; index++) {
        begin = MIN(begin, parts[index].offset);
        end = MAX(end, parts[index].offset + view_reach(&parts[index]));
    }
    view->stored->encoding->needs(view->stored, begin, end - begin, list);
}

static void strided_copy(const struct stored *stored, const struct fetched *fetched, int64_t first,
                         int64_t count, void *elements) {
    const struct view *view = stored->details;
    const int size = array_dtype(view->stored)->bits / 8;
    const int last = view->rank - 1;
    for (uint8_t *out = elements; count > 0;) {
        int64_t offset = view->offset;
        int64_t rest = first;
        for (int axis = last; axis >= 0; axis--) {
            offset += rest % view->size[axis] * view->stride[axis];
            rest /= view->size[axis];
        }
        const int64_t run = MIN(count, view->size[last] - first % view->size[last]);
        array_gather(view->stored, fetched, offset, view->stride[last], run, out);
        out += run * size;
        first += run;
        count -= run;
    }
}

static void strided_decode(const struct stored *stored, const struct fetched *fetched,
                           int64_t first, int64_t count, float *values) {
    const struct view *view = stored->details;
    uint64_t elements[BATCH];
    for (int64_t done = 0; done < count; done += BATCH) {
        const int64_t run = MIN(count - done, BATCH);
        strided_copy(stored, fetched, first + done, run, elements);
        dtype_decode(array_dtype(view->stored), elements, run, values + done);
    }
}

static const struct encoding strided_encoding = {
    .name = "strided",
    .needs = strided_needs,
    .decode = strided_decode,
    .copy_blocks = strided_copy,
};

struct stored *strided_new(struct arena *arena, const char *name, struct view view) {
    const struct stored *array = view.stored;
    const struct dtype *dtype = array_dtype(array);
    struct stored place = {
        .name = name,
        .rank = view.rank,
        .bytes = array->bytes,
        .offset = array->offset + (uint64_t)(view.offset * (dtype->bits / 8)),
    };
    memcpy(place.shape, view.size, sizeof place.shape);
    if (stored_count(&place) == 0) {
        return array_new(arena, place, dtype);
    }
    view = view_simplify(view);
    if (view.rank == 1 && view.stride[0] == 1) {
        return array_new(arena, place, dtype);
    }
    place.encoding = &strided_encoding;
    place.type = array->type;
    place.details = arena_copy(arena, &view, sizeof view);
    return arena_copy(arena, &place, sizeof place);
}

struct stored *transposed_new(struct arena *arena, const char *name, const struct stored *matrix) {
    struct view view = view_of(matrix);
    if (matrix->encoding == &strided_encoding) {
        view = *(const struct view *)matrix->details;
        if (view.rank == 1) {
            view = view_split(view, 0, matrix->shape[0]);
        }
    } else if (array_dtype(matrix) == NULL) {
        return NULL;
    }
    return strided_new(arena, name, view_swap(view, 0, 1));
}

const struct dtype *element_dtype(const struct stored *stored) {
    const struct view *view = stored->details;
    return array_dtype(stored->encoding == &strided_encoding ? view->stored : stored);
}

// The elements [first, first + count) of `stored`.
struct run {
    const struct stored *stored;
    int64_t first;
    int64_t count;
};

struct joined {
    struct run parts[JOINED_MAX_PARTS];
};

// As much of the run as one part holds.
static struct run joined_run(const struct stored *stored, int64_t first, int64_t count) {
    const struct run *part = ((const struct joined *)stored->details)->parts;
    for (; first >= part->count; part++) {
        first -= part->count;
    }
    return (struct run){part->stored, part->first + first, MIN(count, part->count - first)};
}

static void joined_needs(const struct stored *stored, int64_t first, int64_t count,
                         struct span_list *list) {
    for (int64_t done = 0; done < count;) {
        const struct run run = joined_run(stored, first + done, count - done);
        run.stored->encoding->needs(run.stored, run.first, run.count, list);
        done += run.count;
    }
}

static void joined_decode(const struct stored *stored, const struct fetched *fetched, int64_t first,
                          int64_t count, float *values) {
    for (int64_t done = 0; done < count;) {
        const struct run run = joined_run(stored, first + done, count - done);
        run.stored->encoding->decode(run.stored, fetched, run.first, run.count, values + done);
        done += run.count;
    }
}

static void joined_copy(const struct stored *stored, const struct fetched *fetched, int64_t first,
                        int64_t count, void *blocks) {
    for (int64_t done = 0; done < count;) {
        const struct run run = joined_run(stored, first + done, count - done);
        run.stored->encoding->copy_blocks(run.stored, fetched, run.first, run.count,
                                          (uint8_t *)blocks + type_bytes(stored->type, done));
        done += run.count;
    }
}

static const struct encoding joined_encoding = {
    .name = "joined",
    .needs = joined_needs,
    .decode = joined_decode,
    .copy_blocks = joined_copy,
};

struct stored *joined_new(struct arena *arena, const char *name, const struct row_range *parts,
                          size_t part_count) {
    struct joined *joined = arena_new(arena, struct joined, 1);
    struct stored *stored = arena_copy(arena, parts[0].stored, sizeof *stored);
    const int64_t width = stored->rank == 2 ? stored->shape[1] : 1;
    stored->name = name;
    stored->encoding = &joined_encoding;
    stored->details = joined;
    stored->shape[0] = 0;
    for (size_t index = 0; index < part_count; index++) {
        const struct row_range *part = &parts[index];
        joined->parts[index] = (struct run){part->stored, part->first * width, part->count * width};
        stored->shape[0] += part->count;
        if (part->stored->type != stored->type) {
            stored->type = NULL;
        }
    }
    return stored;
}
