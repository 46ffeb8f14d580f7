// The ways in which an adapter changes its base. Each takes the tensors that it uses out of
// `merge->adapter`.
#pragma once

#include "convert/lora/base.h"

// wholes.c: tensors that replace the base's, perhaps with rows for another number of tokens.
bool apply_wholes(struct merge *merge);

// token_rows.c: PEFT's trainable tokens.
bool apply_token_rows(struct merge *merge);

struct pair {
    const char *module;     // the adapter's name for it
    int depth;              // how many pairs are wrapped around this one, on the same module
    const struct stored *a; // [rank, inputs]
    const struct stored *b; // [outputs, rank]
};

// experts.c: one pair for all of a layer's experts.
bool apply_pair_on_experts(struct merge *merge, struct pair pair);
// Cuts the base's fused experts apart if `module` is one expert's matrix. Otherwise does nothing.
bool unfuse_experts_for(struct merge *merge, const char *module);

// magnitude.c: DoRA. Gives each row of `sum`, or each column, the length in `magnitudes`.
const struct stored *with_magnitudes(struct context *context, const struct stored *sum,
                                     const struct stored *magnitudes, bool of_columns);
