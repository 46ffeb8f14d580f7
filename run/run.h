// One run, from a source's name to finished files: check the options, open the source, plan and lay
// out each output, then write them all in one pass. `convert`, `quantize` and the library call it.
#pragma once

#include "run/options.h"
#include "run/outcome.h"

bool run_write(struct context *context, const struct run_options *options, struct outcome *outcome);
