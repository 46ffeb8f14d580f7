// Names the way in which a byte-level BPE tokenizer cuts text into words, as the runtime knows it.
//
// tokenizer.json outranks tokenizer_class, since it is what the model was trained with. Some rule
// sets differ only in ignore_merges, which matters only for the words that whole_words.h counts.
// Llama 3 has 0.45% of them, and none occurs in the 114,815 tokens of Python's language reference.
// A name that llama.cpp 1.0 does not know is written with a warning, for later releases. No
// structure leads to nemotron-3.5-embed, soprano or whitespace, so a user must name those.
#pragma once

#include "convert/tokenizers/vocabulary.h"

#define MOST_STEPS 16

// The steps that tokenizer.json has types for, as the patterns that they stand for.
#define STEP_GPT2                                                                                  \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"
#define STEP_EACH_DIGIT "\\p{N}"
#define STEP_DIGITS "\\p{N}+"
#define STEP_EACH_PUNCTUATION "[\\p{P}!-/:-@\\[-`{-~]"
#define STEP_PUNCTUATION STEP_EACH_PUNCTUATION "+"

struct splitting {
    // Patterns whose matches become words of their own, applied in order. A step that does
    // something else is a description, which no row has.
    const char *steps[MOST_STEPS];
    size_t count;
    bool ignores_merges; // a word that is a token is taken whole
    bool adds_separator;
};

struct pre_tokenizer {
    const char *name;
    const char *steps[7];
    // Rows with the same steps: the first whose condition holds is chosen.
    enum {
        ALWAYS,
        IF_MERGES_IGNORED,
        IF_WORDS_UNMERGED, // the same, and it matters: see whole_words.h
        IF_SPACES_CLEANED,
        IF_SEPARATOR_ADDED
    } condition;
};

extern const struct pre_tokenizer pre_tokenizers[];
extern const size_t pre_tokenizer_count;

// Each sets `vocabulary->pre_tokenizer`, to the user's choice if there is one.
bool pre_tokenizer_from_splitting(struct context *context, const struct tokenizer_files *files,
                                  const struct splitting *splitting, struct vocabulary *vocabulary);
bool pre_tokenizer_from_class(struct context *context, const struct tokenizer_files *files,
                              struct vocabulary *vocabulary);

// Checks the user's choice: a plain word, with a warning if the runtime does not know it.
bool pre_tokenizer_check_name(struct context *context, const char *name);
