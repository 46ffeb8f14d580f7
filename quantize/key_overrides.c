#include "quantize/key_overrides.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *kind;
    int64_t lowest;
    int64_t highest;
} value_types[VALUE_TYPE_END] = {
    [VALUE_U8] = {"int", 0, UINT8_MAX},   [VALUE_I8] = {"int", INT8_MIN, INT8_MAX},
    [VALUE_U16] = {"int", 0, UINT16_MAX}, [VALUE_I16] = {"int", INT16_MIN, INT16_MAX},
    [VALUE_U32] = {"int", 0, UINT32_MAX}, [VALUE_I32] = {"int", INT32_MIN, INT32_MAX},
    [VALUE_U64] = {"int", 0, INT64_MAX},  [VALUE_I64] = {"int", INT64_MIN, INT64_MAX},
    [VALUE_F32] = {.kind = "float"},      [VALUE_F64] = {.kind = "float"},
    [VALUE_BOOL] = {.kind = "bool"},      [VALUE_STRING] = {.kind = "str"},
};

// Numbers are held at their widest until the key's own type is known.
static bool parse_value(struct arena *arena, struct metadata *overrides, const char *key,
                        const char *kind, const char *text) {
    char *end = NULL;
    errno = 0;
    if (equals(kind, "int")) {
        int64_t integer = strtoll(text, &end, 10);
        metadata_set_scalar(arena, overrides, key, VALUE_I64, &integer);
        return end != text && *end == '\0' && errno == 0;
    }
    if (equals(kind, "float")) {
        double number = strtod(text, &end);
        metadata_set_scalar(arena, overrides, key, VALUE_F64, &number);
        return end != text && *end == '\0' && fabs(number) <= FLT_MAX;
    }
    if (equals(kind, "bool")) {
        metadata_set_bool(arena, overrides, key, equals(text, "true"));
        return equals(text, "true") || equals(text, "false");
    }
    metadata_set_string(arena, overrides, key, text);
    return equals(kind, "str") && utf8_is_valid(text_of(text));
}

bool key_overrides_add(struct context *context, struct metadata *overrides, const char *argument) {
    char *text = arena_string(context->arena, argument);
    const char *key = strsep(&text, "=");
    const char *kind = strsep(&text, ":");
    if (*key == '\0' || text == NULL || !parse_value(context->arena, overrides, key, kind, text)) {
        return fail(context->error, FAULT_USAGE,
                    "'%s' is not KEY=int:5, KEY=float:0.5, KEY=bool:true or KEY=str:text",
                    argument);
    }
    return !starts_with(key, "split.") ||
           fail(context->error, FAULT_USAGE, "%s is set by splitting alone", key);
}

static bool fits(int64_t integer, enum value_type type) {
    return integer >= value_types[type].lowest && integer <= value_types[type].highest;
}

static bool set_integer(struct context *context, struct metadata *metadata, const char *key,
                        const struct value *old, int64_t integer) {
    enum value_type type = fits(integer, VALUE_U32) ? VALUE_U32 : VALUE_I32;
    type = fits(integer, type) ? type : VALUE_I64;
    type = old != NULL && !old->is_array ? old->type : type;
    if (!fits(integer, type)) {
        return fail(context->error, FAULT_INPUT, "the key %s is a %s, which cannot hold %" PRId64,
                    key, value_type_name(type), integer);
    }
    // Every supported processor is little-endian, so a narrower integer is the first bytes.
    metadata_set_scalar(context->arena, metadata, key, type, &integer);
    return true;
}

static bool apply_one(struct context *context, const struct metadata_entry *override,
                      struct metadata *metadata) {
    const struct value *old = metadata_get(metadata, override->key);
    const struct value *value = &override->value;
    if (old != NULL && !equals(value_types[old->type].kind, value_types[value->type].kind)) {
        return fail(context->error, FAULT_INPUT, "the key %s holds %s values; write %s=%s:VALUE",
                    override->key, value_type_name(old->type), override->key,
                    value_types[old->type].kind);
    }
    if (value->type == VALUE_I64) {
        return set_integer(context, metadata, override->key, old, *(const int64_t *)value->items);
    }
    if (value->type == VALUE_F64 && (old == NULL || old->type == VALUE_F32)) {
        double number = *(const double *)value->items;
        metadata_set_f32(context->arena, metadata, override->key, (float)number);
    } else {
        metadata_set(context->arena, metadata, override->key, *value);
    }
    return true;
}

// Shorter words differ by design: eos and eot, top_k and top_p, the numbers in a list.
#define SHORTEST_MISSPELT_WORD 4

static bool is_mark(char character) {
    return character == '.' || character == '_';
}

// Whether the keys differ within one word alone, and by no more than a slip of the hand.
static bool is_misspelling(struct arena *arena, const char *key, const char *known) {
    size_t start = 0;
    for (size_t at = 0; key[at] != '\0' && key[at] == known[at]; at++) {
        start = is_mark(key[at]) ? at + 1 : start;
    }
    const char *words[2] = {key + start, known + start};
    size_t lengths[2] = {strcspn(words[0], "._"), strcspn(words[1], "._")};
    struct spelling spelling = {.wanted = arena_copy(arena, words[0], lengths[0])};
    spelling_offer(&spelling, arena_copy(arena, words[1], lengths[1]));
    return lengths[1] >= SHORTEST_MISSPELT_WORD && spelling.best != NULL &&
           equals(words[0] + lengths[0], words[1] + lengths[1]);
}

// The key that a new one was surely meant to be, or NULL.
static const char *meant_key(struct arena *arena, const struct metadata *metadata,
                             const char *key) {
    const char *architecture = metadata_string(metadata, "general.architecture", "");
    const char *dot = strchr(key, '.');
    const char *own = arena_format(arena, "%s.%s", architecture, dot == NULL ? key : dot + 1);
    if (metadata_get(metadata, own) != NULL) {
        return own;
    }
    for (size_t index = 0; index < metadata->count; index++) {
        if (is_misspelling(arena, key, metadata->entries[index].key)) {
            return metadata->entries[index].key;
        }
    }
    return NULL;
}

bool key_overrides_check(struct context *context, const struct metadata *overrides,
                         const struct metadata *metadata) {
    for (size_t index = 0; index < overrides->count; index++) {
        const char *key = overrides->entries[index].key;
        const char *meant =
            metadata_get(metadata, key) != NULL ? NULL : meant_key(context->arena, metadata, key);
        if (meant != NULL && metadata_get(overrides, meant) == NULL) {
            return fail(context->error, FAULT_INPUT,
                        "has no key %s; did you mean %s? If not, add it with 'gguf set'", key,
                        meant);
        }
    }
    return true;
}

bool key_overrides_apply(struct context *context, const struct metadata *overrides,
                         struct metadata *metadata) {
    for (size_t index = 0; index < overrides->count; index++) {
        if (!apply_one(context, &overrides->entries[index], metadata)) {
            return false;
        }
    }
    return true;
}
