// The names of a run's outputs.
#pragma once

#include "run/source.h"

#define QUANTIZED_NAME "ggml-model-{FTYPE}.gguf"

// The name that the user gave, or the default one. It may hold {ftype} and its kin.
const char *output_pattern(struct arena *arena, const struct run_options *options,
                           const struct source *source);

// Fills in the type.
const char *output_name(struct arena *arena, const char *name, const char *type);
