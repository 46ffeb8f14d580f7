// The text of a calibration, as documents that are ready for the tokenizer.
//
// Ingot's own is the JSON Lines files in this folder: prose, code, mathematics, fifteen languages,
// and chats with and without tools. A language model wrote all of it for this project. A user's
// text is plain, or in the same form: on each line {"text": ...}, or {"messages": [...]} with
// optional "tools". A chat goes through the model's template, and is plain text if that refuses it.
#pragma once

#include "core/tensors/metadata.h"

struct calibration_text {
    const char *name; // of the user's file; NULL for Ingot's own text
    struct text text; // UTF-8
    int64_t tokens;   // the most to run; 0 for the usual number
};

struct documents {
    struct text *items;
    size_t count;
    const char *name; // for the output's keys
};

// Gives enough for `tokens` tokens, if the text has that much.
bool documents_read(struct context *context, const struct metadata *metadata,
                    const struct calibration_text *text, int64_t tokens,
                    struct documents *documents);
