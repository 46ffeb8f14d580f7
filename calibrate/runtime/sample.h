// The tokens that a model is run on: a few, or a corpus in chunks.
#pragma once

#include "core/support/text.h"

// Documents, which are tokenized end to end and cut into chunks of one length. As in llama.cpp's
// tools, the model's start token, if it uses one, replaces the first of each chunk.
struct corpus {
    const struct text *documents; // UTF-8
    size_t document_count;
    bool reads_special; // words such as <|im_start|> are control tokens, and each document is ended
    int64_t chunk_tokens; // or the model's context, if that is less
    int64_t least_chunks; // optional: chunks are made shorter to give this many
};

struct sample {
    const struct corpus *corpus; // optional: it stands in for the next two
    // What a chat template puts before the first message. A long one loses its middle.
    const char *preamble;
    const char *body; // NULL for random tokens
    int64_t most_tokens;
    bool may_be_random;   // if the model's tokenizer cannot read the text
    int64_t first_output; // optional: the graph gives no logits for earlier positions of a chunk
};

struct llama_model;

struct chunks {
    int32_t *tokens;
    int64_t chunk_tokens;
    int64_t count; // 0 if there are too few tokens
};

// Without a corpus there is one chunk, in which words such as <|im_start|> become control tokens.
struct chunks sample_tokenize(struct arena *arena, const struct llama_model *model,
                              const struct sample *sample);
