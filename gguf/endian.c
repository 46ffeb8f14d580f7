#include "gguf/endian.h"

void swap_bytes(void *data, size_t size) {
    uint8_t *bytes = data;
    for (size_t index = 0; index < size / 2; index++) {
        uint8_t kept = bytes[index];
        bytes[index] = bytes[size - 1 - index];
        bytes[size - 1 - index] = kept;
    }
}

bool type_has_big_endian_form(const struct type *type) {
    return type->block_values == 1 || type->has_big_endian_blocks;
}

void blocks_make_big_endian(const struct type *type, void *blocks, int64_t count) {
    uint8_t *end = (uint8_t *)blocks + type_bytes(type, count);
    for (uint8_t *block = blocks; block < end; block += type->block_bytes) {
        if (type->block_values == 1) {
            swap_bytes(block, (size_t)type->block_bytes);
            continue;
        }
        for (int index = 0; index < type->scale_count; index++) {
            swap_bytes(block + type->scale_offset + index * sizeof(uint16_t), sizeof(uint16_t));
        }
    }
}
