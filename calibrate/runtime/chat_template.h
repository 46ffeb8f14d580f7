// Chat templates, as llama.cpp's own engine reads them. Each call may take 10 s and 256 MiB. What
// the template is to blame for is FAULT_INPUT.
#pragma once

#include "core/tensors/metadata.h"

#define CHAT_TEMPLATE_KEY "tokenizer.chat_template"

bool chat_template_parses(struct context *context, const char *source);

// Renders one question and its answer through the model's template, which it must have.
bool chat_template_render(struct context *context, const struct metadata *metadata,
                          const char *question, const char *answer, struct text *rendered);

// The same for many chats, each a JSON object with "messages", or NULL. A chat that the template
// refuses leaves its place in `rendered` alone.
bool chat_template_render_all(struct context *context, const struct metadata *metadata,
                              const char *const *chats, size_t count, struct text *rendered);
