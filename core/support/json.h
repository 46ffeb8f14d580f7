// JSON as Python reads it, over cJSON: NaN and Infinity parse, the last of two equal keys wins,
// keys are case-sensitive, and strings may hold NULs.
#pragma once

#include <cJSON.h>

#include "core/support/text.h"

// Parses `text`; `name` is for messages. The tree lives in the context's arena, and is only read.
cJSON *json_parse(struct context *context, const char *name, struct text text);

// The member, or NULL if it is absent or null, or if `object` is NULL or no object. The search is
// linear: walk large objects with cJSON_ArrayForEach.
const cJSON *json_get(const cJSON *object, const char *key);
// The member if it is a string, or NULL.
const char *json_get_string(const cJSON *object, const char *key);

// Whether `item` is a whole number within 2^53 of zero.
bool json_integer(const cJSON *item, int64_t *value);
// Whether `item` is a number, or transformers' {"__float__": "Infinity"}.
bool json_number(const cJSON *item, double *value);

// cJSON's strings end at a NUL, so the parser stores U+0000 as the bytes C0 80, which no UTF-8
// holds. This gives a key's or value's true bytes; it copies only a string that has a NUL.
struct text json_text(struct arena *arena, const char *stored);

// For reports. A tree that is built by hand lives as long as `arena`.
cJSON *json_new_object(struct arena *arena);
// Appends a new object to an array.
cJSON *json_add_object(cJSON *array);
// A string value from a model's text: NULs are kept, and malformed bytes become U+FFFD.
cJSON *json_new_text(struct arena *arena, struct text text);
// An integer with all of its digits.
cJSON *json_new_integer(int64_t value);
// Those two as members of an object. A NULL string becomes null.
void json_add_text(struct arena *arena, cJSON *object, const char *key, const char *string);
void json_add_integer(cJSON *object, const char *key, int64_t value);
// The tree as indented text, with no control character left raw.
char *json_print(struct arena *arena, const cJSON *tree);
