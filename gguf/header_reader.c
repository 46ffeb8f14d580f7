#include "gguf/header_reader.h"

#include <inttypes.h>
#include <string.h>

#include "gguf/format.h"

// The header's length is not stored. Reads grow with it, so that a remote one takes few requests
// and little is fetched beyond its end.
#define FIRST_READ (64 << 10)
#define WINDOW_BYTES (2 * MEBIBYTE)
#define MOST_VALUES ((int64_t)1 << 56)

struct reader {
    struct arena *arena;
    struct error *error;
    struct bytes *bytes;
    uint64_t position;
    uint8_t *window; // holds the bytes from `window_start` up to `window_end`
    uint64_t window_start;
    uint64_t window_end;
    uint64_t string_count;
    bool read_failed; // the error is the source's own, and names it
};

static bool has_room(struct reader *reader, uint64_t count, uint64_t size) {
    if (count > (reader->bytes->size - reader->position) / size) {
        return fail(reader->error, FAULT_INPUT,
                    "the header runs past the end of the file, which is truncated or damaged");
    }
    if (count > (GGUF_MOST_HEADER_BYTES - reader->position) / size) {
        return fail(reader->error, FAULT_INPUT, "the header is above the limit of %s",
                    size_text(GGUF_MOST_HEADER_BYTES).text);
    }
    return true;
}

static bool slide_window(struct reader *reader) {
    uint64_t size = MIN(MAX(reader->position / 2, (uint64_t)FIRST_READ), WINDOW_BYTES);
    size = MIN(size, reader->bytes->size - reader->position);
    reader->window_start = reader->position;
    reader->window_end = reader->position + size;
    reader->read_failed =
        !bytes_read(reader->bytes, reader->position, size, reader->window, reader->error);
    return !reader->read_failed;
}

static bool take(struct reader *reader, void *out, uint64_t size) {
    if (!has_room(reader, size, 1)) {
        return false;
    }
    while (size > 0) {
        if (reader->position == reader->window_end && !slide_window(reader)) {
            return false;
        }
        uint64_t taken = MIN(size, reader->window_end - reader->position);
        memcpy(out, reader->window + (reader->position - reader->window_start), taken);
        out = (uint8_t *)out + taken;
        reader->position += taken;
        size -= taken;
    }
    return true;
}

#define take_field(reader, field) take(reader, &(field), sizeof(field))

static bool take_text(struct reader *reader, struct text *text) {
    uint64_t size = 0;
    if (!take_field(reader, size) || !has_room(reader, size, 1)) {
        return false;
    }
    char *data = arena_new(reader->arena, char, size + 1);
    *text = (struct text){data, size};
    return take(reader, data, size);
}

static bool take_name(struct reader *reader, const char **name) {
    struct text text;
    if (!take_text(reader, &text)) {
        return false;
    }
    *name = text.data;
    return (text.size > 0 && strlen(text.data) == text.size) ||
           fail(reader->error, FAULT_INPUT, "a name before byte %" PRIu64 " is empty or has a NUL",
                reader->position);
}

static bool take_strings(struct reader *reader, struct value *value) {
    if (!has_room(reader, value->count, sizeof(uint64_t))) {
        return false;
    }
    reader->string_count += value->count;
    if (reader->string_count > GGUF_MOST_STRINGS) {
        return fail(reader->error, FAULT_INPUT,
                    "the header has more strings than the limit of %" PRIu64, GGUF_MOST_STRINGS);
    }
    struct text *texts = arena_new(reader->arena, struct text, value->count);
    value->items = texts;
    for (size_t index = 0; index < value->count; index++) {
        if (!take_text(reader, &texts[index])) {
            return false;
        }
    }
    return true;
}

static bool take_value(struct reader *reader, struct value *value) {
    uint32_t type = 0;
    uint64_t count = 1;
    if (!take_field(reader, type)) {
        return false;
    }
    bool is_array = type == GGUF_ARRAY;
    if (is_array && !(take_field(reader, type) && take_field(reader, count))) {
        return false;
    }
    if (type == GGUF_ARRAY) {
        return fail(reader->error, FAULT_INPUT, "is an array of arrays, which llama.cpp refuses");
    }
    if (value_type_name(type) == NULL) {
        return fail(reader->error, FAULT_INPUT, "has the unknown value type %" PRIu32, type);
    }
    *value = (struct value){.type = type, .is_array = is_array, .count = count};
    if (type == VALUE_STRING) {
        return take_strings(reader, value);
    }
    size_t size = value_item_size(type);
    if (!has_room(reader, count, size)) {
        return false;
    }
    void *items = arena_array(reader->arena, count, size);
    value->items = items;
    return take(reader, items, count * size);
}

static bool take_key(struct reader *reader, struct metadata *metadata) {
    const char *key = NULL;
    struct value value;
    if (!take_name(reader, &key)) {
        return false;
    }
    if (metadata_get(metadata, key) != NULL) {
        return fail(reader->error, FAULT_INPUT, "key %.200s: appears twice", key);
    }
    if (!take_value(reader, &value)) {
        return !reader->read_failed && fail_within(reader->error, "key %.200s", key);
    }
    metadata_set(reader->arena, metadata, key, value);
    return true;
}

static bool take_shape(struct reader *reader, struct stored *stored) {
    uint32_t rank = 0;
    if (!take_field(reader, rank)) {
        return false;
    }
    if (rank > TENSOR_MAX_RANK) {
        return fail(reader->error, FAULT_INPUT, "has %" PRIu32 " dimensions; GGUF allows %d", rank,
                    TENSOR_MAX_RANK);
    }
    stored->rank = (int)rank;
    int64_t count = 1;
    for (int axis = stored->rank - 1; axis >= 0; axis--) {
        if (!take_field(reader, stored->shape[axis])) {
            return false;
        }
        if (stored->shape[axis] <= 0 || stored->shape[axis] > MOST_VALUES / count) {
            return fail(reader->error, FAULT_INPUT, "has an impossible dimension, %" PRId64,
                        stored->shape[axis]);
        }
        count *= stored->shape[axis];
    }
    return true;
}

// Leaves `stored->offset` counted from the start of the data.
static bool take_tensor(struct reader *reader, struct stored *stored, uint64_t expected_offset) {
    uint32_t type = 0;
    if (!take_shape(reader, stored) || !take_field(reader, type) ||
        !take_field(reader, stored->offset)) {
        return false;
    }
    stored->type = type_of(type);
    if (stored->type == NULL) {
        return fail(reader->error, FAULT_INPUT,
                    "has type %" PRIu32 ", which is retired, a fork's, or newer than this Ingot",
                    type);
    }
    int64_t columns = stored->rank == 0 ? 1 : stored->shape[stored->rank - 1];
    if (columns % stored->type->block_values != 0) {
        return fail(reader->error, FAULT_INPUT,
                    "has rows of %" PRId64 " values, which %s's blocks of %d do not fill", columns,
                    stored->type->name, stored->type->block_values);
    }
    if (stored->offset != expected_offset) {
        return fail(reader->error, FAULT_INPUT,
                    "has offset %" PRIu64 ", but the tensors before it end at %" PRIu64,
                    stored->offset, expected_offset);
    }
    return true;
}

static bool add_tensor(struct context *context, struct model *model, const struct stored *stored,
                       int split) {
    struct piece *piece = arena_new(context->arena, struct piece, 1);
    piece->view = view_of(stored);
    struct tensor tensor = {.name = stored->name, .rank = stored->rank, .type = stored->type};
    for (int axis = 0; axis < stored->rank; axis++) {
        tensor.shape[axis] = stored->shape[stored->rank - 1 - axis];
    }
    tensor.pieces = piece;
    tensor.piece_count = 1;
    tensor.split = split;
    return model_add_tensor(context, model, tensor);
}

static bool take_tensors(struct reader *reader, struct stored *tensors, size_t count,
                         uint64_t alignment) {
    uint64_t data_size = 0;
    uint64_t data_end = 0; // without the last padding, which some writers leave out
    for (struct stored *stored = tensors; stored < tensors + count; stored++) {
        *stored = (struct stored){.encoding = &plain_encoding, .bytes = reader->bytes};
        if (!take_name(reader, &stored->name)) {
            return false;
        }
        if (!take_tensor(reader, stored, data_size)) {
            return !reader->read_failed &&
                   fail_within(reader->error, "tensor %.200s", stored->name);
        }
        data_end = data_size + type_bytes(stored->type, stored_count(stored));
        data_size = round_up(data_end, alignment);
        if (data_size > INT64_MAX) {
            return fail(reader->error, FAULT_INPUT, "the tensors are impossibly large");
        }
    }
    uint64_t data_start = round_up(reader->position, alignment);
    for (struct stored *stored = tensors; stored < tensors + count; stored++) {
        stored->offset += data_start;
        if (stored->offset + type_bytes(stored->type, stored_count(stored)) > reader->bytes->size) {
            return fail(reader->error, FAULT_INPUT,
                        "is truncated, from tensor %.200s on: it has %" PRIu64 " of its %" PRIu64
                        " bytes",
                        stored->name, reader->bytes->size, data_start + data_end);
        }
    }
    return true;
}

static bool take_counts(struct reader *reader, uint64_t *tensor_count, uint64_t *key_count) {
    uint32_t version = 0;
    if (!take_field(reader, version) || !take_field(reader, *tensor_count) ||
        !take_field(reader, *key_count)) {
        return false;
    }
    if (version != 0 && (version & 0xFFFF) == 0) {
        return fail(reader->error, FAULT_INPUT,
                    "is big-endian, and Ingot reads only little-endian files");
    }
    if (version < 2 || version > GGUF_VERSION) {
        return fail(reader->error, FAULT_INPUT,
                    "is GGUF version %" PRIu32 ", and Ingot reads versions 2 and 3", version);
    }
    if (*tensor_count > GGUF_MOST_TENSORS || *key_count > GGUF_MOST_KEYS) {
        return fail(reader->error, FAULT_INPUT,
                    "claims %" PRIu64 " tensors and %" PRIu64 " keys; the limits are %d and %d",
                    *tensor_count, *key_count, GGUF_MOST_TENSORS, GGUF_MOST_KEYS);
    }
    return true;
}

static bool take_header(struct context *context, struct reader *reader, int split,
                        struct metadata *metadata, struct model *model) {
    uint64_t tensor_count = 0;
    uint64_t key_count = 0;
    uint64_t alignment = 0;
    bool ok = take_counts(reader, &tensor_count, &key_count);
    for (uint64_t index = 0; ok && index < key_count; index++) {
        ok = take_key(reader, metadata);
    }
    if (!ok || !gguf_alignment(metadata, &alignment, reader->error)) {
        return false;
    }
    struct stored *tensors = arena_new(reader->arena, struct stored, tensor_count);
    ok = take_tensors(reader, tensors, tensor_count, alignment);
    for (uint64_t index = 0; ok && index < tensor_count; index++) {
        ok = add_tensor(context, model, &tensors[index], split);
    }
    return ok;
}

bool gguf_read_header(struct context *context, struct bytes *bytes, int split,
                      struct metadata *metadata, struct model *model) {
    struct arena *scratch = arena_create_scratch(context->arena);
    struct reader reader = {.arena = context->arena, .error = context->error, .bytes = bytes};
    reader.window = arena_new(scratch, uint8_t, MIN(bytes->size, WINDOW_BYTES));
    char magic[GGUF_MAGIC_BYTES] = {0};
    bool ok = bytes->size < sizeof magic || take_field(&reader, magic);
    if (ok && memcmp(magic, GGUF_MAGIC, sizeof magic) != 0) {
        ok = bytes_fail_not_a(bytes, "a GGUF file", context->error);
    }
    if (ok && !take_header(context, &reader, split, metadata, model)) {
        ok = false;
        if (!reader.read_failed) {
            error_prefix(context->error, "%s", bytes->name);
            error_append(context->error, "; download, copy or convert it again");
        }
    }
    arena_destroy(scratch);
    *arena_push(context->arena, model->sources, model->source_count) = bytes;
    return ok;
}
