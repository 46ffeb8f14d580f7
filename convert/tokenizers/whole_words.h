// A tokenizer with `ignore_merges` takes a word whole if it is a token. That changes nothing unless
// some words are tokens that the merges would not arrive at.
#pragma once

#include "convert/tokenizers/vocabulary.h"

// The fraction of a byte-level vocabulary's tokens that are such words.
double fraction_of_unmerged_words(struct arena *arena, const struct vocabulary *vocabulary);
