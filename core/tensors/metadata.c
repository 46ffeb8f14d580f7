#include "core/tensors/metadata.h"

#include <string.h>

static const struct {
    const char *name;
    size_t size;
} value_types[VALUE_TYPE_END] = {
    [VALUE_U8] = {"u8", 1},     [VALUE_I8] = {"i8", 1},
    [VALUE_U16] = {"u16", 2},   [VALUE_I16] = {"i16", 2},
    [VALUE_U32] = {"u32", 4},   [VALUE_I32] = {"i32", 4},
    [VALUE_U64] = {"u64", 8},   [VALUE_I64] = {"i64", 8},
    [VALUE_F32] = {"f32", 4},   [VALUE_F64] = {"f64", 8},
    [VALUE_BOOL] = {"bool", 1}, [VALUE_STRING] = {"string", sizeof(struct text)},
};

const char *value_type_name(uint32_t type) {
    return type < VALUE_TYPE_END ? value_types[type].name : NULL;
}

size_t value_item_size(enum value_type type) {
    return value_types[type].size;
}

#define ITEM(c_type) (((const c_type *)value->items)[index])

bool value_integer(const struct value *value, size_t index, int64_t *integer) {
    if (value == NULL || index >= value->count) {
        return false;
    }
    switch (value->type) {
    case VALUE_U8:
    case VALUE_BOOL:
        *integer = ITEM(uint8_t);
        return true;
    case VALUE_I8:
        *integer = (int64_t)ITEM(int8_t);
        return true;
    case VALUE_U16:
        *integer = ITEM(uint16_t);
        return true;
    case VALUE_I16:
        *integer = ITEM(int16_t);
        return true;
    case VALUE_U32:
        *integer = ITEM(uint32_t);
        return true;
    case VALUE_I32:
        *integer = ITEM(int32_t);
        return true;
    case VALUE_U64:
    case VALUE_I64:
        *integer = ITEM(int64_t);
        return value->type == VALUE_I64 || *integer >= 0;
    default:
        return false;
    }
}

bool value_number(const struct value *value, size_t index, double *number) {
    if (value == NULL || index >= value->count) {
        return false;
    }
    int64_t integer = 0;
    if (value->type == VALUE_F32) {
        *number = ITEM(float);
    } else if (value->type == VALUE_F64) {
        *number = ITEM(double);
    } else if (value_integer(value, index, &integer)) {
        *number = (double)integer;
    } else {
        return false;
    }
    return true;
}

bool value_text(const struct value *value, size_t index, struct text *text) {
    if (value == NULL || index >= value->count || value->type != VALUE_STRING) {
        return false;
    }
    *text = ITEM(struct text);
    return true;
}

bool value_equals(const struct value *a, const struct value *b) {
    if (a->type != b->type || a->is_array != b->is_array || a->count != b->count) {
        return false;
    }
    if (a->type != VALUE_STRING) {
        return a->count == 0 ||
               memcmp(a->items, b->items, a->count * value_item_size(a->type)) == 0;
    }
    const struct text *a_texts = a->items;
    const struct text *b_texts = b->items;
    for (size_t index = 0; index < a->count; index++) {
        if (!text_equals(a_texts[index], b_texts[index])) {
            return false;
        }
    }
    return true;
}

const struct value *metadata_get(const struct metadata *metadata, const char *key) {
    size_t index = map_get(&metadata->index, text_of(key));
    return index == MAP_ABSENT ? NULL : &metadata->entries[index].value;
}

const char *metadata_string(const struct metadata *metadata, const char *key,
                            const char *fallback) {
    const struct value *value = metadata_get(metadata, key);
    struct text text;
    return value_text(value, 0, &text) && !value->is_array ? text.data : fallback;
}

int64_t metadata_integer(const struct metadata *metadata, const char *key, int64_t fallback) {
    const struct value *value = metadata_get(metadata, key);
    int64_t integer = 0;
    return value_integer(value, 0, &integer) && !value->is_array ? integer : fallback;
}

void metadata_set(struct arena *arena, struct metadata *metadata, const char *key,
                  struct value value) {
    size_t index = map_get(&metadata->index, text_of(key));
    if (index < metadata->count) {
        metadata->entries[index].value = value;
        return;
    }
    key = arena_string(arena, key);
    map_put(arena, &metadata->index, text_of(key), metadata->count);
    *arena_push(arena, metadata->entries, metadata->count) = (struct metadata_entry){key, value};
}

void metadata_set_array(struct arena *arena, struct metadata *metadata, const char *key,
                        enum value_type type, const void *items, size_t count) {
    metadata_set(arena, metadata, key, (struct value){type, true, count, items});
}

void metadata_set_scalar(struct arena *arena, struct metadata *metadata, const char *key,
                         enum value_type type, const void *item) {
    void *copy = arena_copy(arena, item, value_item_size(type));
    if (type == VALUE_STRING) {
        struct text *text = copy;
        text->data = arena_copy(arena, text->data, text->size);
    }
    metadata_set(arena, metadata, key, (struct value){type, false, 1, copy});
}

void metadata_set_string(struct arena *arena, struct metadata *metadata, const char *key,
                         const char *string) {
    struct text text = text_of(string);
    metadata_set_scalar(arena, metadata, key, VALUE_STRING, &text);
}

void metadata_set_u32(struct arena *arena, struct metadata *metadata, const char *key,
                      uint32_t number) {
    metadata_set_scalar(arena, metadata, key, VALUE_U32, &number);
}

void metadata_set_i32(struct arena *arena, struct metadata *metadata, const char *key,
                      int32_t number) {
    metadata_set_scalar(arena, metadata, key, VALUE_I32, &number);
}

void metadata_set_f32(struct arena *arena, struct metadata *metadata, const char *key,
                      float number) {
    metadata_set_scalar(arena, metadata, key, VALUE_F32, &number);
}

void metadata_set_bool(struct arena *arena, struct metadata *metadata, const char *key, bool flag) {
    uint8_t byte = flag;
    metadata_set_scalar(arena, metadata, key, VALUE_BOOL, &byte);
}

static struct metadata copy_except(struct arena *arena, const struct metadata *metadata,
                                   const char *left_out) {
    struct metadata copy = {0};
    for (size_t index = 0; index < metadata->count; index++) {
        const struct metadata_entry *entry = &metadata->entries[index];
        if (!equals(entry->key, left_out)) {
            metadata_set(arena, &copy, entry->key, entry->value);
        }
    }
    return copy;
}

bool metadata_remove(struct arena *arena, struct metadata *metadata, const char *key) {
    if (metadata_get(metadata, key) == NULL) {
        return false;
    }
    *metadata = copy_except(arena, metadata, key);
    return true;
}

struct metadata metadata_copy(struct arena *arena, const struct metadata *metadata) {
    return copy_except(arena, metadata, NULL);
}
