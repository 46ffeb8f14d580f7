// What pruning does to a model's keys. Each layer that is kept must keep its own settings and its
// own kind, though its number changes.
#pragma once

#include "core/tensors/model.h"
#include "quantize/layer_set.h"

// Fails if llama.cpp would look for a layer's tensors, or for its cache, in the wrong layer.
bool prune_keys(struct context *context, const struct layer_set *set, int64_t layer_count,
                struct metadata *metadata);
