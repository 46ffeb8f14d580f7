// The stages of tokenizer.json around its model: normalizer, pre-tokenizer and post-processor.
#pragma once

#include "convert/tokenizers/vocabulary.h"

// A stage's steps, with every Sequence flattened.
struct stage {
    const cJSON **steps;
    size_t count;
};
struct stage stage_read(struct arena *arena, const cJSON *tokenizer, const char *key);
// "" if it has none.
const char *step_type(const cJSON *step);
// The first step of that type, or NULL.
const cJSON *stage_find(const struct stage *stage, const char *type);

// Reads what is done to text before the model sees it, for a vocabulary whose kind is set.
// Refuses what the runtime cannot do, unless the user accepts that or names a pre-tokenizer.
bool pipeline_read(struct context *context, const struct tokenizer_files *files,
                   struct vocabulary *vocabulary);

// The tokens that the post-processor puts around a text, and between the two of a pair.
struct framing {
    bool is_stated;
    const char *first; // or NULL
    const char *last;
    size_t token_count;    // around one text
    const char *separator; // between a pair, if the runtime must add one after `last`
    enum choice adds_separator;
};
struct framing pipeline_framing(struct arena *arena, const cJSON *tokenizer);
