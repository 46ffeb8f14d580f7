// The checks of `validate` on a file that is still being made.
#pragma once

#include "gguf/writer.h"

// Fits the writer's `accept`; needs `measure_all_rows`. Checks the model, the tokenizer and each
// tensor's error. Warnings go to the listener; errors are listed in the context's error.
bool validate_output(struct context *context, const struct output *output);
