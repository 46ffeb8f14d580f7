// Removing whole layers from a model.
#pragma once

#include "core/tensors/model.h"
#include "quantize/layer_set.h"

// Drops the layers' tensors from `plan`, numbers the rest anew, and corrects the keys that count
// layers or hold a value for each.
bool prune_layers(struct context *context, const struct model *model, const struct layer_set *set,
                  struct plan *plan);
