// Finds the file that holds a checkpoint's vocabulary, and reads it.
#pragma once

#include "convert/tokenizers/vocabulary.h"

bool vocabulary_read(struct context *context, const struct tokenizer_files *files,
                     struct vocabulary *vocabulary);

bool vocabulary_is_in(const struct folder *folder);
