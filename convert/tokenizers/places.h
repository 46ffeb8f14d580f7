// A fine-tune's tokenizer may be spread over several folders: an adapter brings the files that its
// trainer changed, and a training checkpoint may have none.
#pragma once

#include "core/sources/bytes.h"

#define MOST_PLACES 3

// Each file comes from the first folder that has it.
struct places {
    struct folder *folders[MOST_PLACES];
    size_t count;
    // The first that holds a vocabulary; the model's if none does.
    struct folder *vocabulary;
};

// `places->vocabulary` if none has the file.
struct folder *place_with(const struct places *places, const char *file);
