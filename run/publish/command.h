// Runs another program, found on PATH, with no shell between.
#pragma once

#include "core/support/text.h"

// `words` ends with NULL. What the program prints goes to `*output`, or for NULL to stderr. Fails
// unless it exits with 0; a program that is not installed is FAULT_USAGE.
bool command_run(struct context *context, const char *const *words, struct text *output);
