#include "cli/gguf/values.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/support/numbers.h"

#define GGUF_JSON_VERSION 1
#define SHOWN_ITEMS 6
#define SHOWN_BYTES 72

cJSON *document_start(struct arena *arena) {
    cJSON *document = json_new_object(arena);
    cJSON_AddNumberToObject(document, "version", GGUF_JSON_VERSION);
    return document;
}

const struct value *find_key(struct context *context, const char *file,
                             const struct metadata *metadata, const char *key) {
    const struct value *value = metadata_get(metadata, key);
    if (value == NULL) {
        struct spelling spelling = {.wanted = key};
        for (size_t index = 0; index < metadata->count; index++) {
            spelling_offer(&spelling, metadata->entries[index].key);
        }
        error_set(context->error, FAULT_INPUT, "%s: has no key %s; ", file, key);
        if (spelling.best != NULL) {
            error_append(context->error, "did you mean %s?", spelling.best);
        } else {
            error_append(context->error, "'gguf show' lists them.");
        }
    }
    return value;
}

const char *value_type_text(struct arena *arena, const struct value *value) {
    return arena_format(arena, "%s%s", value_type_name(value->type), value->is_array ? "[]" : "");
}

bool value_type_parse(const char *name, struct value *value, struct error *error) {
    value->is_array = ends_with(name, "[]");
    size_t length = strlen(name) - (value->is_array ? strlen("[]") : 0);
    for (value->type = 0; value->type < VALUE_TYPE_END; value->type++) {
        const char *known = value_type_name(value->type);
        if (known != NULL && strlen(known) == length && strncasecmp(known, name, length) == 0) {
            return true;
        }
    }
    return fail(error, FAULT_USAGE,
                "'%s' is no type; use string, bool, f32, f64, u8 to u64 or i8 to i64, with [] "
                "for an array",
                name);
}

static const char *float_text(struct arena *arena, double number, bool is_single) {
    char text[32];
    for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (is_single ? strtof(text, NULL) == number : strtod(text, NULL) == number) {
            break;
        }
    }
    return arena_string(arena, text);
}

struct text value_item_text(struct arena *arena, const struct value *value, size_t index) {
    struct text text;
    int64_t integer = 0;
    double number = 0;
    if (value_text(value, index, &text)) {
        return text;
    }
    if (value->type == VALUE_U64) {
        return text_of(arena_format(arena, "%" PRIu64, ((const uint64_t *)value->items)[index]));
    }
    if (value_integer(value, index, &integer)) {
        const char *truth = integer != 0 ? "true" : "false";
        return text_of(value->type == VALUE_BOOL ? truth
                                                 : arena_format(arena, "%" PRId64, integer));
    }
    value_number(value, index, &number);
    return text_of(float_text(arena, number, value->type == VALUE_F32));
}

static const char *item_summary(struct arena *arena, const struct value *value, size_t index,
                                bool is_full) {
    struct text text = value_item_text(arena, value, index);
    if (value->type != VALUE_STRING) {
        return text.data;
    }
    struct text shown = {text.data, is_full ? text.size : utf8_prefix_size(text, SHOWN_BYTES)};
    return arena_format(arena, "\"%s\"%s", text_printable(arena, shown),
                        shown.size < text.size ? arena_format(arena, "... (%zu bytes)", text.size)
                                               : "");
}

const char *value_summary(struct arena *arena, const struct value *value, bool is_full) {
    if (!value->is_array) {
        return item_summary(arena, value, 0, is_full);
    }
    size_t shown = is_full ? value->count : MIN(value->count, (size_t)SHOWN_ITEMS);
    const char **items = arena_new(arena, const char *, shown);
    size_t size = 1;
    for (size_t index = 0; index < shown; index++) {
        items[index] = item_summary(arena, value, index, is_full);
        size += strlen(items[index]) + strlen(", ");
    }
    char *list = arena_new(arena, char, size);
    char *end = list;
    for (size_t index = 0; index < shown; index++) {
        end = stpcpy(stpcpy(end, index > 0 ? ", " : ""), items[index]);
    }
    return shown < value->count ? arena_format(arena, "[%s, ...] (%zu items)", list, value->count)
                                : arena_format(arena, "[%s]", list);
}

// JSON has no NaN or infinity, so they are strings.
static cJSON *item_json(struct arena *arena, const struct value *value, size_t index) {
    struct text text = value_item_text(arena, value, index);
    double number = 0;
    bool is_text =
        value->type == VALUE_STRING || (value_number(value, index, &number) && !isfinite(number));
    return is_text ? json_new_text(arena, text) : cJSON_CreateRaw(text.data);
}

cJSON *value_json(struct arena *arena, const struct value *value) {
    if (!value->is_array) {
        return item_json(arena, value, 0);
    }
    cJSON *array = cJSON_CreateArray();
    for (size_t index = 0; index < value->count; index++) {
        cJSON_AddItemToArray(array, item_json(arena, value, index));
    }
    return array;
}

static bool parse_integer(const char *text, enum value_type type, void *item, char **end) {
    int unused_bits = 64 - 8 * (int)value_item_size(type);
    bool is_signed = value_type_name(type)[0] == 'i';
    errno = 0;
    uint64_t bits = is_signed ? (uint64_t)strtoll(text, end, 10) : strtoull(text, end, 10);
    memcpy(item, &bits, value_item_size(type)); // the low bytes come first
    uint64_t kept = bits << unused_bits;
    return errno == 0 && (is_signed ? (int64_t)kept >> unused_bits == (int64_t)bits
                                    : kept >> unused_bits == bits && strchr(text, '-') == NULL);
}

static bool parse_item(struct text text, enum value_type type, void *item) {
    if (type == VALUE_STRING) {
        *(struct text *)item = text;
        return utf8_is_valid(text);
    }
    if (type == VALUE_BOOL) {
        *(uint8_t *)item = strcasecmp(text.data, "true") == 0;
        return *(uint8_t *)item != 0 || strcasecmp(text.data, "false") == 0;
    }
    char *end = NULL;
    bool ok = false;
    errno = 0;
    if (type == VALUE_F32) {
        *(float *)item = strtof(text.data, &end);
        ok = errno == 0 || isfinite(*(float *)item);
    } else if (type == VALUE_F64) {
        *(double *)item = strtod(text.data, &end);
        ok = errno == 0 || isfinite(*(double *)item);
    } else {
        ok = parse_integer(text.data, type, item, &end);
    }
    return ok && end != text.data && end[strspn(end, " \n")] == '\0';
}

// A number goes by way of its digits, so that one parser checks every range.
static bool parse_json_item(struct arena *arena, const cJSON *json, enum value_type type,
                            void *item) {
    int64_t integer = 0;
    const char *text = "";
    if (cJSON_IsString(json)) {
        return parse_item(json_text(arena, json->valuestring), type, item);
    }
    if (cJSON_IsBool(json)) {
        text = cJSON_IsTrue(json) ? "true" : "false";
    } else if (json_integer(json, &integer)) {
        text = arena_format(arena, "%" PRId64, integer);
    } else if (cJSON_IsNumber(json)) {
        text = arena_format(arena, "%.17e", json->valuedouble);
    }
    return type != VALUE_STRING && parse_item(text_of(text), type, item);
}

bool value_parse(struct context *context, struct text text, struct value *value) {
    const char *name = value_type_name(value->type);
    size_t size = value_item_size(value->type);
    const cJSON *array = value->is_array ? json_parse(context, "the value", text) : NULL;
    if (value->is_array && !cJSON_IsArray(array)) {
        return fail(context->error, FAULT_INPUT, "needs a JSON array of %s values", name);
    }
    value->count = value->is_array ? (size_t)cJSON_GetArraySize(array) : 1;
    char *items = arena_array(context->arena, value->count, size);
    value->items = items;
    if (!value->is_array) {
        return parse_item(text, value->type, items) ||
               fail(context->error, FAULT_INPUT,
                    "'%.60s' is no %s value; --type gives the key another type", text.data, name);
    }
    size_t index = 0;
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, array) {
        if (!parse_json_item(context->arena, item, value->type, items + index++ * size)) {
            return fail(context->error, FAULT_INPUT, "item %zu is no %s value", index - 1, name);
        }
    }
    return true;
}
