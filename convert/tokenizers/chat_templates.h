// The default chat template and the named ones.
#pragma once

#include "convert/tokenizers/vocabulary.h"

// Reads with `scratch`; the keys live in `arena`.
bool chat_templates_convert(struct context *scratch, const struct tokenizer_files *files,
                            struct arena *arena, struct metadata *metadata);
