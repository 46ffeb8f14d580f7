#include "convert/families/engine/datum.h"

#include <math.h>
#include <string.h>

#define SHOWN_ITEMS 8

struct datum datum_number(double number) {
    return (struct datum){.kind = DATUM_NUMBER, .number = number};
}

struct datum datum_integer(int64_t integer) {
    return (struct datum){.kind = DATUM_NUMBER, .number = (double)integer, .integer = integer};
}

struct datum datum_string(const char *string) {
    return (struct datum){.kind = string != NULL ? DATUM_STRING : DATUM_NULL, .string = string};
}

struct datum datum_tensor(const struct lazy_tensor *tensor) {
    return (struct datum){.kind = tensor != NULL ? DATUM_TENSOR : DATUM_NULL, .tensor = tensor};
}

struct datum datum_list(const struct datum *items, size_t count) {
    return (struct datum){.kind = DATUM_LIST, .items = items, .count = count};
}

struct datum datum_json(const cJSON *json) {
    double number = 0;
    if (json == NULL || cJSON_IsNull(json)) {
        return NULL_DATUM;
    }
    if (json_number(json, &number)) {
        return datum_number(number);
    }
    if (cJSON_IsBool(json)) {
        return (struct datum){.kind = DATUM_NUMBER, .number = cJSON_IsTrue(json), .json = json};
    }
    if (cJSON_IsString(json)) {
        return datum_string(json->valuestring);
    }
    return (struct datum){.kind = cJSON_IsArray(json) ? DATUM_LIST : DATUM_OBJECT,
                          .json = json,
                          .count = (size_t)cJSON_GetArraySize(json)};
}

struct datum datum_item(struct datum list, int64_t index) {
    if (list.kind != DATUM_LIST || index < 0 || (size_t)index >= list.count) {
        return NULL_DATUM;
    }
    return list.items != NULL ? list.items[index]
                              : datum_json(cJSON_GetArrayItem(list.json, (int)index));
}

bool datum_is_true(struct datum datum) {
    switch (datum.kind) {
    case DATUM_NUMBER:
        return datum.number != 0;
    case DATUM_STRING:
        return datum.string[0] != '\0';
    case DATUM_TENSOR:
        return true;
    default:
        return datum.count > 0;
    }
}

bool datum_is_whole(struct datum datum) {
    return datum.kind == DATUM_NUMBER && fabs(datum.number) <= 0x1p53 &&
           datum.number == floor(datum.number);
}

bool datum_equals(struct datum a, struct datum b) {
    if (a.kind != b.kind || a.count != b.count) {
        return false;
    }
    if (a.kind == DATUM_STRING) {
        return equals(a.string, b.string);
    }
    if (a.kind == DATUM_OBJECT || a.count > LIST_LIMIT) {
        return a.json == b.json;
    }
    for (size_t index = 0; index < a.count; index++) {
        if (!datum_equals(datum_item(a, (int64_t)index), datum_item(b, (int64_t)index))) {
            return false;
        }
    }
    return a.number == b.number && a.tensor == b.tensor;
}

struct datum datum_find(struct datum list, struct datum item) {
    for (size_t index = 0; list.kind == DATUM_LIST && index < list.count; index++) {
        if (datum_equals(datum_item(list, (int64_t)index), item)) {
            return datum_number((double)index);
        }
    }
    return NULL_DATUM;
}

static const char *list_text(struct arena *arena, struct datum list) {
    const char *text = "";
    for (size_t index = 0; index < list.count && index < SHOWN_ITEMS; index++) {
        struct datum item = datum_item(list, (int64_t)index);
        text = arena_format(arena, "%s%s%s", text, index > 0 ? ", " : "",
                            item.kind == DATUM_LIST ? "[...]" : datum_text(arena, item));
    }
    return arena_format(arena, "[%s%s]", text, list.count > SHOWN_ITEMS ? ", ..." : "");
}

const char *datum_text(struct arena *arena, struct datum datum) {
    switch (datum.kind) {
    case DATUM_NULL:
        return "null";
    case DATUM_NUMBER:
        if (datum.json != NULL) {
            return datum.number != 0 ? "true" : "false";
        }
        return arena_format(arena, "%.15g", datum.number);
    case DATUM_STRING:
        return arena_format(arena, "\"%.100s\"", text_printable(arena, text_of(datum.string)));
    case DATUM_LIST:
        return list_text(arena, datum);
    default:
        return datum.kind == DATUM_OBJECT ? "{...}" : "a tensor";
    }
}

bool lists_word(const char *words, const char *word) {
    for (const char *next = words; next != NULL && *next != '\0';) {
        size_t size = strcspn(next, " ");
        if (text_equals((struct text){next, size}, text_of(word))) {
            return true;
        }
        next += size + (next[size] == ' ');
    }
    return false;
}
