// llama.cpp takes any model with "phi3" or "phi-3" in its name for Phi-3, and will not load it
// without Phi-3's tokens.
#pragma once

#include "core/tensors/metadata.h"

// Respells general.name, with a notice, if the model has such a name and lacks those tokens.
void avoid_phi3_name(struct context *context, struct metadata *metadata);
