// Ollama's Modelfile. Whatever a model's template and tokens hold, they add no instruction to it.
#pragma once

#include <stdio.h>

#include "run/publish/prompt.h"

struct modelfile {
    const char *model;     // a plain name, of a file beside the Modelfile
    const char *projector; // the same, or NULL
    const struct metadata *metadata;
    const struct prompt_format *format; // or NULL
};

// The files, the template, the system prompt, the stop tokens and the model's sampling settings.
void modelfile_write(FILE *out, struct arena *arena, const struct modelfile *modelfile);
