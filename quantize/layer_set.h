// The layers that --prune-layers names.
#pragma once

#include "core/support/text.h"

// Each layer once. Start it zeroed.
struct layer_set {
    int64_t *layers;
    size_t count;
};

// Adds a list such as "3,7,20". A malformed one is FAULT_USAGE.
bool layer_set_add(struct context *context, struct layer_set *set, const char *list);

// How many of the set lie in [first, end).
int64_t layer_set_count(const struct layer_set *set, int64_t first, int64_t end);
bool layer_set_holds(const struct layer_set *set, int64_t layer);
