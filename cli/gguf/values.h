// Keys' values to and from text and JSON.
#pragma once

#include "core/support/json.h"
#include "core/tensors/metadata.h"

// A JSON result with its version.
cJSON *document_start(struct arena *arena);

// NULL, with an error that suggests a spelling, if the key is absent.
const struct value *find_key(struct context *context, const char *file,
                             const struct metadata *metadata, const char *key);

// "u32", "string[]".
const char *value_type_text(struct arena *arena, const struct value *value);
// Sets `type` and `is_array` from such a name.
bool value_type_parse(const char *name, struct value *value, struct error *error);

// One item, exactly: a float has the fewest digits that give it back. Not safe for a terminal.
struct text value_item_text(struct arena *arena, const struct value *value, size_t index);
// One printable line. Unless `is_full`, long strings and arrays are cut.
const char *value_summary(struct arena *arena, const struct value *value, bool is_full);
cJSON *value_json(struct arena *arena, const struct value *value);

// Fills in a value whose `type` and `is_array` are set. An array is written as JSON.
bool value_parse(struct context *context, struct text text, struct value *value);
