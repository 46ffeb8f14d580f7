// Finds the file that holds a checkpoint's vocabulary, and reads it.
#pragma once

#include "convert/tokenizers/vocabulary.h"

bool vocabulary_read(struct context *context, const struct tokenizer_files *files,
                     struct vocabulary *vocabulary);

bool vocabulary_is_in(const struct folder *folder);

// The adapter comes before the model. The folder that the user chose replaces their tokenizer; or,
// if they have no vocabulary, supplies only what they lack. `adapter` and `chosen` may be NULL.
struct places places_of(struct folder *model, struct folder *adapter, struct folder *chosen);
