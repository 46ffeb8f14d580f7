// The few tokens that a model is run on.
#pragma once

#include "core/support/context.h"

struct sample {
    // What a chat template puts before the first message. A long one loses its middle.
    const char *preamble;
    const char *body; // NULL for random tokens
    int64_t most_tokens;
    bool may_be_random; // if the model's tokenizer cannot read the text
};

struct llama_model;

// Words such as <|im_start|> become control tokens. Returns how many of `tokens`, which has room
// for `most_tokens`, are filled.
int64_t sample_tokenize(struct arena *arena, const struct llama_model *model,
                        const struct sample *sample, int32_t *tokens);
