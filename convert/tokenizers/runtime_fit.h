// Brings a vocabulary's settings to what llama.cpp can run. Where ordinary text would then get
// other tokens than in training, the user decides (convert/differences.h).
//
// A prefix space is such a case: without it SmolLM2-135M diverges by 0.011 over 64 tokens, where
// Q8_0 costs 0.0017. Normalizing to NFC is not, since nearly all text is in NFC already.
#pragma once

#include "convert/tokenizers/vocabulary.h"

bool vocabulary_fit_runtime(struct context *context, const struct tokenizer_files *files,
                            struct vocabulary *vocabulary);
