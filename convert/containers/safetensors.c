//     u64    size of the header
//     JSON   {NAME: {"dtype": "BF16", "shape": [2, 3], "data_offsets": [BEGIN, END]}, ...}
//     data   the tensors, with no gap, to the end of the file; offsets count from here
#include "convert/containers/safetensors.h"

#include <inttypes.h>
#include <stdlib.h>

#include "convert/containers/dtype.h"
#include "core/support/json.h"

#define LENGTH_BYTES 8

struct extent {
    uint64_t begin;
    uint64_t end;
    const char *name;
};

// Reads an array of at most `capacity` whole numbers that are not negative.
static bool read_sizes(const cJSON *array, int capacity, int64_t *sizes, int *count) {
    if (!cJSON_IsArray(array)) {
        return false;
    }
    *count = 0;
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, array) {
        if (*count == capacity || !json_integer(item, &sizes[*count]) || sizes[*count] < 0) {
            return false;
        }
        ++*count;
    }
    return true;
}

static bool read_entry(struct context *context, const cJSON *entry, struct bytes *file,
                       uint64_t data_start, struct tensor_set *set, struct extent *extent) {
    struct error *error = context->error;
    struct stored place = {.name = arena_string(context->arena, entry->string), .bytes = file};
    const char *dtype_name = json_get_string(entry, "dtype");
    const struct dtype *dtype = dtype_named(dtype_name);
    if (dtype == NULL) {
        return fail(error, FAULT_INPUT, "tensor %s has the unknown dtype %s", place.name,
                    dtype_name == NULL ? "(none)" : dtype_name);
    }
    if (!read_sizes(json_get(entry, "shape"), STORED_MAX_RANK, place.shape, &place.rank) ||
        !shape_is_sane(place.rank, place.shape)) {
        return fail(error, FAULT_INPUT,
                    "tensor %s has no valid shape (the limits are %d axes and 2^44 elements)",
                    place.name, STORED_MAX_RANK);
    }
    int64_t offsets[2];
    int offset_count = 0;
    if (!read_sizes(json_get(entry, "data_offsets"), 2, offsets, &offset_count) ||
        offset_count != 2 || offsets[1] < offsets[0]) {
        return fail(error, FAULT_INPUT, "tensor %s has no valid data_offsets", place.name);
    }
    const int64_t bits = stored_count(&place) * dtype->bits;
    if (bits % 8 != 0 || bits / 8 != offsets[1] - offsets[0]) {
        return fail(error, FAULT_INPUT, "tensor %s is %s %s, but its data takes %" PRId64 " bytes",
                    place.name, dtype->name, shape_text(context->arena, &place),
                    offsets[1] - offsets[0]);
    }
    place.offset = data_start + (uint64_t)offsets[0];
    *extent = (struct extent){place.offset, data_start + (uint64_t)offsets[1], place.name};
    return tensor_set_add(context, set, array_new(context->arena, place, dtype));
}

static int compare_extents(const void *left, const void *right) {
    const struct extent *a = left;
    const struct extent *b = right;
    if (a->begin != b->begin) {
        return a->begin < b->begin ? -1 : 1;
    }
    return (a->end > b->end) - (a->end < b->end);
}

static bool check_tiling(struct extent *extents, size_t count, uint64_t data_start,
                         uint64_t file_size, struct error *error) {
    qsort(extents, count, sizeof *extents, compare_extents);
    uint64_t end = data_start;
    for (size_t index = 0; index < count; index++) {
        if (extents[index].begin != end) {
            return fail(error, FAULT_INPUT, "the header is damaged: tensor %s %s",
                        extents[index].name,
                        extents[index].begin < end ? "overlaps another" : "follows a gap");
        }
        end = extents[index].end;
    }
    if (end != file_size) {
        return fail(error, FAULT_INPUT,
                    "the file is %s: it has %" PRIu64 " bytes and its header describes %" PRIu64
                    "; download it again",
                    end > file_size ? "truncated" : "too long", file_size, end);
    }
    return true;
}

static bool read_header(struct context *context, struct arena *scratch, struct bytes *file,
                        size_t header_size, struct tensor_set *set) {
    char *text = arena_new(scratch, char, header_size + 1);
    if (!bytes_read(file, LENGTH_BYTES, header_size, text, context->error)) {
        return false;
    }
    struct context parsing = {scratch, context->error, context->listener};
    const char *name = arena_format(scratch, "%s: its header", file->name);
    const cJSON *header = json_parse(&parsing, name, (struct text){text, header_size});
    if (header == NULL) {
        return false;
    }
    if (!cJSON_IsObject(header)) {
        return bytes_fail_not_a(file, "a safetensors file", context->error);
    }
    const uint64_t data_start = LENGTH_BYTES + header_size;
    struct extent *extents = arena_new(scratch, struct extent, cJSON_GetArraySize(header) + 1);
    size_t count = 0;
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, header) {
        if (!equals(entry->string, "__metadata__") &&
            !read_entry(context, entry, file, data_start, set, &extents[count++])) {
            return fail_within(context->error, "%s", file->name);
        }
    }
    return check_tiling(extents, count, data_start, file->size, context->error) ||
           fail_within(context->error, "%s", file->name);
}

bool safetensors_read(struct context *context, struct bytes *file, struct tensor_set *set) {
    struct error *error = context->error;
    uint8_t length[LENGTH_BYTES];
    if (file->size < sizeof length) {
        return bytes_fail_not_a(file, "a safetensors file", error);
    }
    if (!bytes_read(file, 0, sizeof length, length, error)) {
        return false;
    }
    // Any eight bytes of text make a number far above 2^32.
    const uint64_t header_size = load_little_endian(length, LENGTH_BYTES);
    if (header_size == 0 || header_size > UINT32_MAX) {
        return bytes_fail_not_a(file, "a safetensors file", error);
    }
    if (header_size > SAFETENSORS_HEADER_LIMIT) {
        return fail(error, FAULT_INPUT, "%s: its header of %s is larger than the limit of %s",
                    file->name, size_text(header_size).text,
                    size_text(SAFETENSORS_HEADER_LIMIT).text);
    }
    if (header_size > file->size - LENGTH_BYTES) {
        return fail(error, FAULT_INPUT,
                    "%s: the file is truncated inside its header; download it again", file->name);
    }
    struct arena *scratch = arena_create_scratch(context->arena);
    const bool is_read = read_header(context, scratch, file, header_size, set);
    arena_destroy(scratch);
    return is_read;
}
