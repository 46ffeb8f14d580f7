// Completes a draft by a size target: each tensor gets the type that leaves the least divergence in
// all. The costs are those of priors.h, unless a calibration file holds measured ones.
#pragma once

#include "gguf/layout.h"
#include "quantize/draft.h"

enum target_kind {
    TARGET_FILE,   // the bytes of all the output's files
    TARGET_BITS,   // the bits of its tensors' data, for each weight
    TARGET_MEMORY, // its files, and what the runtime needs beside them
};

struct size_target {
    enum target_kind kind;
    double bits_per_weight;
    uint64_t bytes;
    uint64_t reserved_bytes; // of those, the runtime's
};

// Roughly: before the header and the tensors that stay floats are counted.
double target_bits_per_weight(const struct model *model, struct size_target target);

// The types that the user has named stand. The result is what `choose_types` gives for the recipe
// that it is named after, with the words of `plan_as_type_overrides`. Fails if nothing fits.
bool allocate_types(struct context *context, const struct draft *draft, struct size_target target,
                    const struct layout_options *options, struct plan *plan);
