// What is the same about a GGUF tensor in most families that have it.
#pragma once

#include "convert/families/family.h"

struct catalog_entry {
    const char *name;  // what follows the layer's number, or the whole name
    const char *shape; // in the terms of parts/model.c
};

// Ends with a row of zeros.
extern const struct catalog_entry catalog[];
