// Tokens that are added to a trained vocabulary, and matched whole before it is consulted.
#pragma once

#include "convert/tokenizers/vocabulary.h"

// From tokenizer.json, tokenizer_config.json, added_tokens.json and the tokenizer's class.
bool added_tokens_read(struct context *context, const struct tokenizer_files *files,
                       struct vocabulary *vocabulary);

// A token as the configs name one: "text", or {"content": "text"}. NULL for anything else.
const char *added_token_name(const cJSON *item);
// Makes an ordinary token of that name a control token. Returns its id, or NO_TOKEN.
int64_t added_token_make_special(struct vocabulary *vocabulary, struct text name);
