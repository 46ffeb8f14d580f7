// Chat templates, as llama.cpp's own engine reads them. Each call may take 10 s and 256 MiB. What
// the template is to blame for is FAULT_INPUT.
#pragma once

#include "core/tensors/metadata.h"

#define CHAT_TEMPLATE_KEY "tokenizer.chat_template"

bool chat_template_parses(struct context *context, const char *source);

// Renders one question and its answer through the model's template, which it must have.
bool chat_template_render(struct context *context, const struct metadata *metadata,
                          const char *question, const char *answer, struct text *rendered);
