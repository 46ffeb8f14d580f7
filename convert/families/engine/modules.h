// The modules that sentence-transformers runs after a model. modules.json lists them, in order,
// each with a type and a subfolder that holds its config.json and weights.
#pragma once

#include "convert/families/engine/scope.h"

// How many modules of one kind are looked at; the runtime has a place for two.
#define MODULE_LIMIT 8

// The subfolder of a module whose type ends in `kind`: the first if `place` is 0. NULL if there is
// no such module, or if `scope->trouble` says why none can be read.
const char *modules_find(struct scope *scope, const char *kind, int64_t place);

// Adds the dense modules' tensors to the sources, as "dense_modules.PLACE.NAME".
bool modules_add_dense_sources(struct scope *scope);
