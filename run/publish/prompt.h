// A model's prompt format, as the fixed texts that its chat template puts between messages.
//
// A chat template is a Jinja program, which neither a reader of a card nor Ollama can use. So it is
// run on short conversations of marker words, and what lies between the markers is kept:
//
//     opening USER before_answer ANSWER after_answer USER cue
//     before_system SYSTEM after_system USER cue
#pragma once

#include "core/tensors/metadata.h"

struct prompt_format {
    const char *opening; // without a system message; it may hold the model's default one
    const char *before_system;
    const char *after_system;
    const char *default_system; // or NULL
    const char *before_answer;
    const char *after_answer;
    const char *cue; // asks for the next answer
};

// `*format` is NULL if the model has no chat template, or one that does not fit the pattern, which
// gives a warning. The format leaves out a first token that the tokenizer adds by itself.
bool prompt_format_find(struct context *context, const struct metadata *metadata,
                        const struct prompt_format **format);
