// The model card and its plot. Text from a model stays text in both.
#pragma once

#include <stdio.h>

#include "run/publish/prompt.h"
#include "run/publish/publish.h"

#define PLOT_NAME "divergence.svg"
#define TEXT_NAME "divergence.txt"

// `format` may be NULL.
void readme_write(FILE *out, struct arena *arena, const struct publication *publication,
                  const struct prompt_format *format);

// Divergence against size. Every edition has been run.
void plot_write(FILE *out, const struct publication *publication);
