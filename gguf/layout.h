// Lays a plan out as GGUF files: every header byte and tensor offset, before any weight is read.
#pragma once

#include "core/tensors/model.h"

struct layout_options {
    // At most one way to split.
    uint64_t split_max_bytes; // of tensor data in a file; 0 for no limit
    size_t split_max_tensors;
    size_t split_count;         // this many files, each about as much work as the next
    bool keep_split;            // each tensor stays in the split that it came from
    bool no_tensor_first_split; // the first file holds metadata alone
    bool always_numbered;       // even one file is named, and has keys, as a split
    bool big_endian;
    size_t only_part;       // with `split_count`: keep just this file, counted from 1; 0 for all
    const char *plan_proof; // these two are optional, and go into each file of a set
    const char *source_proof;
};

struct file_layout {
    const char *path;
    struct text header; // padded up to the first tensor
    uint64_t size;
    size_t first_tensor; // in the plan
    size_t tensor_count;
    size_t split_number; // from 0
};

struct layout {
    const struct plan *plan;
    bool big_endian;
    bool is_part; // other runs write the rest of the set
    struct file_layout *files;
    size_t file_count;
    size_t split_count; // files in the set, of which a part has only one
    uint64_t *offsets;  // of each of the plan's tensors, from the start of its file
    uint64_t size;      // of all files
};

// Several files are named as llama.cpp expects: `path` less ".gguf", then -00001-of-00003.gguf.
bool gguf_lay_out(struct context *context, const struct plan *plan, const char *path,
                  const struct layout_options *options, struct layout *layout);

// The plan's tensors that the files hold: all of them, unless one part was asked for.
static inline size_t layout_first_tensor(const struct layout *layout) {
    return layout->files[0].first_tensor;
}

static inline size_t layout_tensor_end(const struct layout *layout) {
    const struct file_layout *last = &layout->files[layout->file_count - 1];
    return last->first_tensor + last->tensor_count;
}
