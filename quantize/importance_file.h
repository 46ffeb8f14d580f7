// Importance files, as llama-imatrix writes them: for each matrix, the mean square of each input.
#pragma once

#include "core/tensors/model.h"

// How many matrices a tensor stacks. Each has an importance of its own.
static inline int64_t matrices_of(const struct tensor *tensor) {
    return tensor->shape[2] * tensor->shape[3];
}

struct importance_entry {
    const char *name; // of the model's tensor
    float *values;    // [matrices][columns], finite and not negative; zeros for an unseen expert
    int64_t count;
};

struct importance_file {
    const char *name;
    struct importance_entry *entries;
    size_t entry_count;
    struct map index;
    const char *dataset;             // or NULL
    int64_t chunk_count;             // or 0
    const struct model *calibration; // the file itself, if it is a calibration file; or NULL
    // Not a file, but a model that runs as it streams: each entry's values are filled in before its
    // tensor is encoded. These keys record that. NULL for a file.
    const struct metadata *stream_keys;
};

// Reads the GGUF form or the older .dat form, told apart by content.
bool importance_file_read(struct context *context, struct bytes *bytes,
                          struct importance_file *file);

// NULL if absent.
const struct importance_entry *importance_file_entry(const struct importance_file *file,
                                                     const char *name);
