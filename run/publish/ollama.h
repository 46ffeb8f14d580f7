// --ollama NAME: hands a run's model to Ollama, through the program `ollama`.
#pragma once

#include "run/outcome.h"

// For use once the outputs are planned: checks that they are one whole model in one file, and that
// Ollama's server answers.
bool ollama_check(struct context *context, const char *name, const struct outcome *outcome);

// For use once they are written. The outputs are the model, and perhaps its projector.
bool ollama_create(struct context *context, const char *name, const struct outcome *outcome);
