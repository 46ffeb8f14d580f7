// Picks one offer for each item, for the least total cost within a budget of bytes.
#pragma once

#include "core/support/arena.h"
#include "core/tensors/types.h"

struct offer {
    const struct type *type;
    uint64_t bytes;
    double cost;
};

struct item {
    struct offer offers[TYPE_ID_END];
    size_t offer_count; // at least 1
    size_t picked;      // out
};

// The bytes of each item's smallest offer, together.
uint64_t knapsack_least_bytes(const struct item *items, size_t count);

// `budget` is at least that. The result is the best for its own size but for the last few picks,
// and leaves no room for any one better offer.
void knapsack_pick(struct arena *like, struct item *items, size_t count, uint64_t budget);
