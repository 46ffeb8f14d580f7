// Where a tokenizer is, and what its conversion must know of the model.
#pragma once

#include "core/sources/bytes.h"
#include "core/support/json.h"

struct tokenizer_request {
    struct folder *folder;     // the model's
    struct folder *adapter;    // its files come before the model's; or NULL
    struct folder *chosen;     // the user's tokenizer, or NULL; see places.h
    const cJSON *config;       // the whole of config.json, or NULL
    const cJSON *text_config;  // the language model's part of it, or the same
    const char *architecture;  // the GGUF name, for what the runtime does by architecture
    int64_t vocabulary_size;   // rows of the embedding; the vocabulary is padded or cut to it
    const char *pre_tokenizer; // the user's override, or NULL
    bool generates_text;       // a decoder with a head, and neither an embedder nor a classifier
    bool accepts_differences;  // see convert/differences.h
};
