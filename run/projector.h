// A model that sees or hears is two files to llama.cpp. Converting the language model also gives
// the second, the projector, beside it.
#pragma once

#include "core/tensors/model.h"
#include "run/options.h"

// Whether the run that converts this model is also to write a projector.
bool needs_projector(const struct run_options *options, const struct model *model);

// Those of the projector's run. Flags about types, layers and splits are meant for the language
// model, and are left out.
struct run_options projector_options(struct arena *arena, const struct run_options *text);
