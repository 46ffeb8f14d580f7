// Which tokens begin, end, separate and pad texts, and which of them the runtime adds.
//
// BOS, EOS and the separator are what the post-processor adds. Failing that, and for the others,
// the first to name one wins: tokenizer_config.json, special_tokens_map.json, the class, ids in
// config.json, the vocabulary's file. BOS and EOS are added if the post-processor adds them, or
// else as add_bos_token and add_eos_token say. Further end tokens come from eos_token_id in
// generation_config.json, or else in config.json.
#pragma once

#include "convert/tokenizers/end_tokens.h"
#include "convert/tokenizers/vocabulary.h"

struct special_tokens {
    int64_t ids[ROLE_COUNT];             // or NO_TOKEN
    int64_t other_ends[OTHER_END_COUNT]; // under `other_end_keys`
    enum choice adds_bos, adds_eos, adds_separator;
};

// Refuses a token that the model must have and that lies beyond its `rows`. Tokens that the
// configs name become control tokens.
bool special_tokens_find(struct context *context, const struct tokenizer_files *files,
                         struct vocabulary *vocabulary, int64_t rows,
                         struct special_tokens *special);

void special_tokens_write(struct arena *arena, const struct special_tokens *special,
                          struct metadata *metadata);
