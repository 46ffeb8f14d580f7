// The list of tokens as the runtime needs it: one for each row of the embedding, all distinct, in
// the runtime's own spelling.
#pragma once

#include "convert/tokenizers/vocabulary.h"

// Writes the tokens, scores, types and merges, copied into `arena`. Changes the vocabulary.
void token_list_write(struct context *scratch, struct vocabulary *vocabulary, size_t rows,
                      struct arena *arena, struct metadata *metadata);
