// The value of an expression.
#pragma once

#include "core/support/json.h"

// The most layers, experts, or items of any other list that an expression walks.
#define LIST_LIMIT 4096

struct lazy_tensor;

// Zeroed, it is null. True and false are the numbers 1 and 0.
struct datum {
    enum datum_kind {
        DATUM_NULL,
        DATUM_NUMBER,
        DATUM_STRING,
        DATUM_LIST,
        DATUM_OBJECT,
        DATUM_TENSOR,
    } kind;
    double number;
    int64_t integer; // all the digits of a number from `datum_integer`; otherwise 0
    const char *string;
    const cJSON *json;         // an object, a list without `items`, or a config's bool
    const struct datum *items; // of a list
    size_t count;
    const struct lazy_tensor *tensor;
};

#define NULL_DATUM ((struct datum){0})

struct datum datum_number(double number);
struct datum datum_integer(int64_t integer);
// Each of these is null for NULL.
struct datum datum_string(const char *string);
struct datum datum_json(const cJSON *json);
struct datum datum_tensor(const struct lazy_tensor *tensor);
// Keeps a pointer to the items.
struct datum datum_list(const struct datum *items, size_t count);

// Null unless `list` is a list that has such an item.
struct datum datum_item(struct datum list, int64_t index);

// As in Python: null, zero and what is empty are false.
bool datum_is_true(struct datum datum);
// Whether it is a whole number within 2^53 of zero.
bool datum_is_whole(struct datum datum);
// An object, or a list beyond LIST_LIMIT, equals only itself.
bool datum_equals(struct datum a, struct datum b);
// The place of the first equal item; null if there is none, or if `list` is no list.
struct datum datum_find(struct datum list, struct datum item);

// Whether `words`, which has spaces between them and may be NULL, holds the word.
bool lists_word(const char *words, const char *word);

// For messages; long lists are cut short.
const char *datum_text(struct arena *arena, struct datum datum);
