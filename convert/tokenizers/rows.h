// Whether a tokenizer can be the model's: each of its tokens needs a row of the embedding.
#pragma once

#include "convert/tokenizers/vocabulary.h"

// `metadata` holds the chat template.
bool rows_check(struct context *context, const struct tokenizer_request *request,
                const struct vocabulary *vocabulary, int64_t rows, const struct metadata *metadata);
