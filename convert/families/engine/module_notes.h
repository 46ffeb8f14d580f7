// sentence-transformers does more than run the model: it may change the text before, and the output
// after. What llama.cpp cannot do, the caller must, or the conversion is refused.
#pragma once

#include "convert/families/engine/scope.h"

// Runs once the tokenizer's keys are in `metadata`. Records the prompts and the normalization
// there.
bool modules_account_for_all(struct scope *scope, struct metadata *metadata);
