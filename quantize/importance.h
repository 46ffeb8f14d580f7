// Gives each of a plan's tensors its importance: from a file, or for the head, from the final norm.
#pragma once

#include "quantize/importance_file.h"

struct importance_request {
    const struct importance_file *file; // or NULL
    // Parts of names. With `excludes`, tensors that hold one get no importance; without, only they
    // get it from the file. No fragments select everything.
    const char *const *fragments;
    size_t fragment_count;
    bool excludes;
    bool no_feedback; // a calibration file gives its importance alone
};

// Also sets the quantize.imatrix.* keys, and `*uses_file` if the fragments leave any entry. Refuses
// a file that was made for another model, and a fragment that is in no name.
bool importance_assign(struct context *context, const struct model *model,
                       const struct importance_request *request, struct plan *plan,
                       bool *uses_file);
