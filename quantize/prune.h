// Removing whole layers from a model.
#pragma once

#include "core/tensors/model.h"

// Each layer once. Start it zeroed.
struct layer_set {
    int64_t *layers;
    size_t count;
};

// Adds a list such as "3,7,20". A malformed one is FAULT_USAGE.
bool layer_set_add(struct context *context, struct layer_set *set, const char *list);

// Drops the layers' tensors from `plan`, numbers the rest anew, and corrects the keys that count
// layers or hold a value for each.
bool prune_layers(struct context *context, const struct model *model, const struct layer_set *set,
                  struct plan *plan);

// How many of the set lie in [first, end).
int64_t layer_set_count(const struct layer_set *set, int64_t first, int64_t end);
bool layer_set_holds(const struct layer_set *set, int64_t layer);
