// A family's keys and limits.
#pragma once

#include "convert/families/engine/scope.h"

// Sets the keys that start with "tokenizer.", or all the others. Adds a problem for each that
// fails.
void keys_write(struct scope *scope, struct metadata *metadata, bool of_tokenizer);

// Adds a problem, or gives a warning, for each limit that the config passes.
void limits_check(struct scope *scope);
