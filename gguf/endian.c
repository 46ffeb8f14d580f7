#include "gguf/endian.h"

#include "core/support/arena.h"

// Where a block's F16 fields lie. The rest of it is bytes.
static const struct block_fields {
    enum type_id type;
    int first_offset;
    int count;
} block_fields[] = {
    {.type = TYPE_Q4_0, .first_offset = 0, .count = 1},
    {.type = TYPE_Q8_0, .first_offset = 0, .count = 1},
    {.type = TYPE_Q4_K, .first_offset = 0, .count = 2},
    {.type = TYPE_Q6_K, .first_offset = 208, .count = 1},
    {.type = TYPE_MXFP4},
    {.type = TYPE_NVFP4},
};

static const struct block_fields *fields_of(const struct type *type) {
    for (size_t index = 0; index < COUNT_OF(block_fields); index++) {
        if (block_fields[index].type == type->id) {
            return &block_fields[index];
        }
    }
    return NULL;
}

void swap_bytes(void *data, size_t size) {
    uint8_t *bytes = data;
    for (size_t index = 0; index < size / 2; index++) {
        uint8_t kept = bytes[index];
        bytes[index] = bytes[size - 1 - index];
        bytes[size - 1 - index] = kept;
    }
}

bool type_has_big_endian_form(const struct type *type) {
    return type->block_values == 1 || fields_of(type) != NULL;
}

void blocks_make_big_endian(const struct type *type, void *blocks, int64_t count) {
    const struct block_fields *fields = fields_of(type);
    uint8_t *end = (uint8_t *)blocks + type_bytes(type, count);
    for (uint8_t *block = blocks; block < end; block += type->block_bytes) {
        if (fields == NULL) {
            swap_bytes(block, (size_t)type->block_bytes);
            continue;
        }
        for (int index = 0; index < fields->count; index++) {
            swap_bytes(block + fields->first_offset + index * sizeof(uint16_t), sizeof(uint16_t));
        }
    }
}
