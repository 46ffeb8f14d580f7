#include "core/tensors/stored.h"

#include <stdlib.h>
#include <string.h>

#include "core/backends/device.h"

void span_list_add(struct span_list *list, struct bytes *bytes, uint64_t offset, uint64_t size) {
    if (list->count == STORED_MAX_SPANS) {
        __builtin_trap(); // encodings are nested deeper than STORED_MAX_SPANS allows for
    }
    list->spans[list->count++] = (struct span){bytes, offset, size};
}

const uint8_t *fetched_at(const struct fetched *fetched, const struct bytes *bytes,
                          uint64_t offset) {
    for (size_t index = 0; index < fetched->count; index++) {
        const struct span *span = &fetched->spans[index];
        if (span->bytes == bytes && offset >= span->offset && offset - span->offset < span->size) {
            return fetched->data[index] + (offset - span->offset);
        }
    }
    __builtin_trap(); // an encoding reads what its `needs` did not name
}

size_t spans_merge(struct span *spans, size_t count) {
    size_t merged = 0;
    for (size_t index = 0; index < count; index++) {
        struct span span = spans[index];
        // Each span swallows the earlier ones that it touches.
        size_t kept = 0;
        for (size_t earlier = 0; earlier < merged; earlier++) {
            struct span other = spans[earlier];
            uint64_t end = span.offset + span.size;
            uint64_t other_end = other.offset + other.size;
            if (other.bytes == span.bytes && other.offset <= end && span.offset <= other_end) {
                span.offset = other.offset < span.offset ? other.offset : span.offset;
                span.size = (other_end > end ? other_end : end) - span.offset;
            } else {
                spans[kept++] = other;
            }
        }
        merged = kept;
        if (span.size > 0) {
            spans[merged++] = span;
        }
    }
    return merged;
}

int64_t stored_count(const struct stored *stored) {
    int64_t count = 1;
    for (int axis = 0; axis < stored->rank; axis++) {
        count *= stored->shape[axis];
    }
    return count;
}

static void plain_needs(const struct stored *stored, int64_t first, int64_t count,
                        struct span_list *list) {
    const struct type *type = stored->type;
    uint64_t start = type_bytes(type, first);
    uint64_t end = type_bytes(type, first + count + type->block_values - 1);
    span_list_add(list, stored->bytes, stored->offset + start, end - start);
}

static void plain_copy_blocks(const struct stored *stored, const struct fetched *fetched,
                              int64_t first, int64_t count, void *blocks) {
    uint64_t offset = stored->offset + type_bytes(stored->type, first);
    memcpy(blocks, fetched_at(fetched, stored->bytes, offset), type_bytes(stored->type, count));
}

#define PLAIN_NUMBER(c_type)                                                                       \
    ({                                                                                             \
        c_type number;                                                                             \
        memcpy(&number, data + index * sizeof number, sizeof number);                              \
        (float)number;                                                                             \
    })

static float opaque_value(const struct type *type, const uint8_t *data, int64_t index) {
    switch (type->id) {
    case TYPE_I8:
        return PLAIN_NUMBER(int8_t);
    case TYPE_I16:
        return PLAIN_NUMBER(int16_t);
    case TYPE_I32:
        return PLAIN_NUMBER(int32_t);
    case TYPE_I64:
        return PLAIN_NUMBER(int64_t);
    default:
        return PLAIN_NUMBER(double);
    }
}

static void decode_through_blocks(const struct stored *stored, const struct fetched *fetched,
                                  int64_t first, int64_t count, float *values) {
    enum {
        BATCH = 4096
    }; // a multiple of every block size
    const struct type *type = stored->type;
    _Alignas(64) uint8_t blocks[BATCH * sizeof(double)];
    float ragged[BATCH];
    while (count > 0) {
        int64_t skipped = first % type->block_values;
        int64_t taken = count < BATCH - skipped ? count : BATCH - skipped;
        int64_t whole =
            (skipped + taken + type->block_values - 1) / type->block_values * type->block_values;
        stored->encoding->copy_blocks(stored, fetched, first - skipped, whole, blocks);
        if (type->kind == KIND_OPAQUE) {
            for (int64_t index = 0; index < taken; index++) {
                values[index] = opaque_value(type, blocks, index);
            }
        } else if (whole == taken) {
            cpu_decode(&(struct decode_task){type, blocks, whole, values});
        } else {
            cpu_decode(&(struct decode_task){type, blocks, whole, ragged});
            memcpy(values, ragged + skipped, (size_t)taken * sizeof *values);
        }
        first += taken;
        count -= taken;
        values += taken;
    }
}

const struct encoding plain_encoding = {
    .name = "plain",
    .needs = plain_needs,
    .decode = decode_through_blocks,
    .copy_blocks = plain_copy_blocks,
};

bool stored_read(const struct stored *stored, int64_t first, int64_t count, float *values,
                 struct error *error) {
    struct span_list list = {0};
    stored->encoding->needs(stored, first, count, &list);
    size_t span_count = spans_merge(list.spans, list.count);
    uint8_t *data[STORED_MAX_SPANS] = {0};
    bool ok = true;
    for (size_t index = 0; ok && index < span_count; index++) {
        const struct span *span = &list.spans[index];
        data[index] = malloc(span->size);
        ok = data[index] == NULL
                 ? fail(error, FAULT_SYSTEM, "out of memory")
                 : bytes_read(span->bytes, span->offset, span->size, data[index], error);
    }
    if (ok) {
        struct fetched fetched = {list.spans, (const uint8_t *const *)data, span_count};
        stored->encoding->decode(stored, &fetched, first, count, values);
    }
    for (size_t index = 0; index < span_count; index++) {
        free(data[index]);
    }
    return ok;
}
