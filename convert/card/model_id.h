// Reads a name such as "org/Family-3.1-8B-Instruct-v0.2" by GGUF's naming convention.
#pragma once

#include "core/support/text.h"

#define MODEL_ID_MOST_BYTES 512

// A part that the name lacks is NULL, and so is every part of an overlong name.
struct model_id {
    const char *title;        // "Family 3.1 8B Instruct v0.2"
    const char *organization; // "Org"
    const char *base_name;    // "Family-3.1"
    const char *size_label;   // "8B"
    const char *fine_tune;    // "Instruct"
    const char *version;      // "v0.2"
};

// `weights`, unless 0, tells a size from a context length: "4k" is no size for 3 billion weights.
struct model_id model_id_read(struct arena *arena, const char *name, int64_t weights);
