// Completes a draft by a size target: each tensor gets the type that, by a calibration file's
// measurements, leaves the least divergence in all.
#pragma once

#include "gguf/layout.h"
#include "quantize/draft.h"

// One of the two is not 0.
struct size_target {
    uint64_t bytes;         // of all the output's files
    double bits_per_weight; // of its tensors' data
};

// The types that the user has named stand. The result is what `choose_types` gives for the recipe
// that it is named after, with the words of `plan_as_type_overrides`. Fails if nothing fits.
bool allocate_types(struct context *context, const struct draft *draft, struct size_target target,
                    const struct layout_options *options, struct plan *plan);
