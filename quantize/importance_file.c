// The GGUF form has general.type "imatrix", and two tensors for each matrix:
//     NAME.in_sum2   [columns, matrices]   sums of squares
//     NAME.counts    [1, matrices]         how many tokens each sum is over
// The .dat form has no magic. Its integers are i32:
//     entries, then for each: name length, name, calls, value count, f32 sums
//     optionally: chunks, dataset name length, dataset name
#include "quantize/importance_file.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "gguf/reader.h"
#include "quantize/calibration.h"

#define LONGEST_DAT_NAME 4096

const struct importance_entry *importance_file_entry(const struct importance_file *file,
                                                     const char *name) {
    size_t index = map_get(&file->index, text_of(name));
    return index == MAP_ABSENT ? NULL : &file->entries[index];
}

// Turns sums into means. The sums are `group_count` equal runs, each over its own count of tokens.
static bool add_entry(struct context *context, struct importance_file *file,
                      struct importance_entry entry, const float *tokens, int64_t group_count) {
    int64_t group_size = entry.count / group_count;
    for (int64_t group = 0; group < group_count; group++) {
        float *values = entry.values + group * group_size;
        for (int64_t index = 0; index < group_size; index++) {
            values[index] = tokens[group] == 0 ? 0 : values[index] / tokens[group];
            if (!(values[index] >= 0 && values[index] <= FLT_MAX)) {
                return fail(context->error, FAULT_INPUT,
                            "%s: the importance of %s holds %g; the model may have overflowed "
                            "while it was measured, so measure it again from BF16",
                            file->name, entry.name, (double)values[index]);
            }
        }
    }
    if (map_put(context->arena, &file->index, text_of(entry.name), file->entry_count) !=
        MAP_ABSENT) {
        return fail(context->error, FAULT_INPUT, "%s: lists %s twice", file->name, entry.name);
    }
    *arena_push(context->arena, file->entries, file->entry_count) = entry;
    return true;
}

static float *read_floats(struct context *context, const struct tensor *tensor) {
    float *values = arena_new(context->arena, float, (size_t)tensor_count(tensor));
    const struct stored *stored = tensor->pieces[0].view.stored;
    return stored_read(stored, 0, tensor_count(tensor), values, context->error) ? values : NULL;
}

static bool read_gguf_entry(struct context *context, const struct model *model,
                            const struct tensor *sums, struct importance_file *file) {
    struct importance_entry entry = {
        .name = arena_copy(context->arena, sums->name, strlen(sums->name) - strlen(SUMS_SUFFIX)),
        .count = tensor_count(sums),
    };
    const struct tensor *counts =
        model_tensor(model, arena_format(context->arena, "%s" COUNTS_SUFFIX, entry.name));
    if (counts == NULL || tensor_count(counts) != tensor_rows(sums) ||
        sums->type->kind != KIND_FLOAT || counts->type->kind != KIND_FLOAT) {
        return fail(context->error, FAULT_INPUT,
                    "%s: the sums and counts of %s do not belong together; make the file again",
                    file->name, entry.name);
    }
    entry.values = read_floats(context, sums);
    const float *tokens = entry.values == NULL ? NULL : read_floats(context, counts);
    return tokens != NULL && add_entry(context, file, entry, tokens, tensor_count(counts));
}

static bool read_gguf(struct context *context, struct bytes *bytes, struct importance_file *file) {
    struct model model = {0};
    bool is_calibration = false;
    if (!gguf_read_model(context, bytes, NULL, &model) ||
        !calibration_check(&model, &is_calibration, context->error)) {
        return false;
    }
    file->calibration = is_calibration ? arena_copy(context->arena, &model, sizeof model) : NULL;
    for (size_t index = 0; index < model.tensor_count; index++) {
        const struct tensor *tensor = &model.tensors[index];
        if (ends_with(tensor->name, SUMS_SUFFIX) &&
            !read_gguf_entry(context, &model, tensor, file)) {
            return false;
        }
    }
    struct text dataset;
    if (value_text(metadata_get(&model.metadata, "imatrix.datasets"), 0, &dataset)) {
        file->dataset = dataset.data;
    }
    file->chunk_count = metadata_integer(&model.metadata, "imatrix.chunk_count", 0);
    return file->entry_count > 0 ||
           fail(context->error, FAULT_INPUT,
                "%s: is a GGUF file, but holds no importance; llama-imatrix makes one that does",
                file->name);
}

struct cursor {
    struct context *context;
    struct bytes *bytes;
    uint64_t offset;
};

// The next `count` items, and a NUL; or NULL.
static void *take(struct cursor *cursor, int32_t count, size_t item_size) {
    uint64_t size = (uint64_t)count * item_size;
    if (count < 0 || size > cursor->bytes->size - cursor->offset) {
        error_set(cursor->context->error, FAULT_INPUT,
                  "%s: is cut short or damaged at byte %" PRIu64 "; download or make it again",
                  cursor->bytes->name, cursor->offset);
        return NULL;
    }
    void *data = arena_array(cursor->context->arena, size + 1, 1);
    cursor->offset += size;
    return bytes_read(cursor->bytes, cursor->offset - size, size, data, cursor->context->error)
               ? data
               : NULL;
}

static const char *take_name(struct cursor *cursor) {
    const int32_t *length = take(cursor, 1, sizeof *length);
    return length == NULL ? NULL : take(cursor, *length <= LONGEST_DAT_NAME ? *length : -1, 1);
}

static bool read_dat_entry(struct cursor *cursor, struct importance_file *file) {
    struct importance_entry entry = {.name = take_name(cursor)};
    const struct {
        int32_t calls;
        int32_t count;
    } *header = entry.name == NULL ? NULL : take(cursor, 1, sizeof *header);
    if (header == NULL) {
        return false;
    }
    entry.count = header->count;
    entry.values = take(cursor, header->count > 0 ? header->count : -1, sizeof(float));
    float calls = header->calls > 0 ? (float)header->calls : 1;
    return entry.values != NULL && add_entry(cursor->context, file, entry, &calls, 1);
}

static bool read_dat(struct context *context, struct bytes *bytes, struct importance_file *file) {
    struct {
        int32_t entries;
        int32_t name_length;
    } start = {0};
    if (bytes->size >= sizeof start &&
        !bytes_read(bytes, 0, sizeof start, &start, context->error)) {
        return false;
    }
    if (start.entries < 1 || start.name_length < 1 || start.name_length > LONGEST_DAT_NAME) {
        return bytes_fail_not_a(bytes, "an importance file from llama-imatrix", context->error);
    }
    struct cursor cursor = {context, bytes, sizeof start.entries};
    for (int32_t index = 0; index < start.entries; index++) {
        if (!read_dat_entry(&cursor, file)) {
            return false;
        }
    }
    if (cursor.offset == bytes->size) {
        return true;
    }
    const int32_t *chunks = take(&cursor, 1, sizeof *chunks);
    if (chunks == NULL) {
        return false;
    }
    file->chunk_count = *chunks;
    file->dataset = take_name(&cursor);
    return file->dataset != NULL;
}

bool importance_file_read(struct context *context, struct bytes *bytes,
                          struct importance_file *file) {
    *file = (struct importance_file){.name = bytes->name};
    // One request in place of several for each entry.
    if (bytes->is_remote && bytes->size <= WHOLE_FILE_LIMIT) {
        struct text content;
        if (!bytes_read_all(context, bytes, &content)) {
            return false;
        }
        bytes = bytes_from_memory(context->arena, bytes->name, content.data, content.size);
    }
    bool is_gguf = false;
    return gguf_has_magic(bytes, &is_gguf, context->error) &&
           (is_gguf ? read_gguf : read_dat)(context, bytes, file);
}
