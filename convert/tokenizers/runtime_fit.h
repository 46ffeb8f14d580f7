// Brings a vocabulary's settings to what llama.cpp can run. Where ordinary text would then get
// other tokens than in training, the user decides (convert/differences.h).
#pragma once

#include "convert/tokenizers/vocabulary.h"

bool vocabulary_fit_runtime(struct context *context, const struct tokenizer_files *files,
                            struct vocabulary *vocabulary);
