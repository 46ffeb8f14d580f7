// The model card. Text from a model stays text in it.
#pragma once

#include <stdio.h>

#include "run/publish/prompt.h"
#include "run/publish/publication.h"

#define PLOT_NAME "divergence.svg"
#define TEXT_NAME "divergence.txt"

// `format` may be NULL.
void readme_write(FILE *out, struct arena *arena, const struct publication *publication,
                  const struct prompt_format *format);
