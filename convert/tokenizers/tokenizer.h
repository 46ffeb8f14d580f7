// A checkpoint's tokenizer, special tokens and chat templates as tokenizer.* keys.
#pragma once

#include "convert/tokenizers/request.h"
#include "core/tensors/metadata.h"

// The kind of tokenizer comes from the files' structure. A `vocabulary_size` of 0 takes the
// tokenizer's own. Architectures with "bert" in their name also get token_type_count.
bool tokenizer_convert(struct context *context, const struct tokenizer_request *request,
                       struct metadata *metadata);
