// A model's keys and values, in order. Start it zeroed.
#pragma once

#include "core/support/map.h"

// The numbers that GGUF files hold. 9, the array, is `is_array` here.
enum value_type {
    VALUE_U8 = 0,
    VALUE_I8 = 1,
    VALUE_U16 = 2,
    VALUE_I16 = 3,
    VALUE_U32 = 4,
    VALUE_I32 = 5,
    VALUE_F32 = 6,
    VALUE_BOOL = 7,
    VALUE_STRING = 8,
    VALUE_U64 = 10,
    VALUE_I64 = 11,
    VALUE_F64 = 12,
    VALUE_TYPE_END
};

struct value {
    enum value_type type;
    bool is_array;
    size_t count;      // 1 for a scalar
    const void *items; // of the matching C type: uint8_t for a bool, `struct text` for a string
};

// "u32", "string"; NULL for a number that is no type.
const char *value_type_name(uint32_t type);
// The size of one of `items`.
size_t value_item_size(enum value_type type);
// Each is false if `value` is NULL, has no such item, or is of another kind. An integer is also a
// number; a bool is the integer 0 or 1.
bool value_integer(const struct value *value, size_t index, int64_t *integer);
bool value_number(const struct value *value, size_t index, double *number);
bool value_text(const struct value *value, size_t index, struct text *text);
bool value_equals(const struct value *a, const struct value *b);

struct metadata_entry {
    const char *key;
    struct value value;
};

struct metadata {
    struct metadata_entry *entries;
    size_t count;
    struct map index;
};

// NULL if absent. The pointer holds until the next change.
const struct value *metadata_get(const struct metadata *metadata, const char *key);
// A scalar of that kind, or the fallback.
const char *metadata_string(const struct metadata *metadata, const char *key, const char *fallback);
int64_t metadata_integer(const struct metadata *metadata, const char *key, int64_t fallback);

// A new key goes last; a known one keeps its place. Keys and scalars are copied. `metadata_set`
// and `metadata_set_array` keep a pointer to the items.
void metadata_set(struct arena *arena, struct metadata *metadata, const char *key,
                  struct value value);
void metadata_set_array(struct arena *arena, struct metadata *metadata, const char *key,
                        enum value_type type, const void *items, size_t count);
void metadata_set_scalar(struct arena *arena, struct metadata *metadata, const char *key,
                         enum value_type type, const void *item);
void metadata_set_string(struct arena *arena, struct metadata *metadata, const char *key,
                         const char *string);
void metadata_set_u32(struct arena *arena, struct metadata *metadata, const char *key,
                      uint32_t number);
void metadata_set_i32(struct arena *arena, struct metadata *metadata, const char *key,
                      int32_t number);
void metadata_set_f32(struct arena *arena, struct metadata *metadata, const char *key,
                      float number);
void metadata_set_bool(struct arena *arena, struct metadata *metadata, const char *key, bool flag);

// Returns whether the key was there.
bool metadata_remove(struct arena *arena, struct metadata *metadata, const char *key);

// A copy that can change on its own. The values' items are shared.
struct metadata metadata_copy(struct arena *arena, const struct metadata *metadata);
