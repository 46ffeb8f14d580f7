// A model that sees or hears is two files to llama.cpp. Converting the language model also gives
// the second, the projector, beside it.
#pragma once

#include "run/run.h"

// After a run of `options` that gave `outcome`: writes the projector if the checkpoint has a tower,
// and adds it to the outcome's outputs. A tower that cannot be converted is only a notice, since
// the language model runs without it.
bool run_add_projector(struct context *context, const struct run_options *options,
                       struct outcome *outcome);
