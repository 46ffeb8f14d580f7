// The readers of each vocabulary format. Each fills in a zeroed vocabulary with the file's own
// tokens; added tokens come later. The caller puts the file's name before an error.
#pragma once

#include "convert/tokenizers/vocabulary.h"

typedef bool vocabulary_reader(struct context *context, const struct tokenizer_files *files,
                               struct text content, struct vocabulary *vocabulary);

// tokenizer.json, which `files` holds parsed.
bool read_tokenizer_json(struct context *context, const struct tokenizer_files *files,
                         struct vocabulary *vocabulary);

vocabulary_reader read_sentencepiece;   // tokenizer.model, spiece.model
vocabulary_reader read_vocabulary_json; // vocab.json, with merges.txt
vocabulary_reader read_word_list;       // vocab.txt
vocabulary_reader read_tiktoken;        // tiktoken.model, *.tiktoken
vocabulary_reader read_tekken;          // tekken.json

// Whether a tokenizer.model holds tiktoken's lines, as Llama 3's and GLM-4's do.
bool looks_like_tiktoken(struct text content);

// Takes the first line off `rest`, less its line end. False when nothing is left.
bool take_line(struct arena *arena, struct text *rest, struct text *line);
bool base64_decode(struct arena *arena, struct text encoded, struct text *decoded);
