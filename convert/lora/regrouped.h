// PEFT keeps the lora_B of all of a layer's experts as [outputs, rank, experts], so each expert's
// numbers are spread over the whole tensor. Read in place, every expert would need all of it, and
// the stream would hold a whole layer at once. So it is offered as a source in another order,
// [experts, outputs, rank], which keeps the few tensors that were read last.
#pragma once

#include "core/tensors/stored.h"

#define REGROUPED_BYTES_LIMIT ((uint64_t)1 << 30)

// What an adapter's regrouped tensors share.
struct regrouping;

struct regrouping *regrouping_new(struct arena *arena);

// `b` is an array [outputs, rank * experts] of at most REGROUPED_BYTES_LIMIT bytes.
struct stored *regrouped_new(struct arena *arena, struct regrouping *regrouping,
                             const struct stored *b, int64_t experts);
