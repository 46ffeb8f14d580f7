// Hadamard-rotated weights, which llama.cpp 1.0 can run.
//
// A few columns of a matrix often matter far more than the rest, and its values have heavy tails.
// Stored as W D H (core/tensors/hadamard.h), a matrix has bell-shaped values and columns that
// matter alike. The runtime gives its input the same transform, so the product is unchanged. That
// leaves importance nothing to find, but error feedback more to gain.
//
// H has one size of block for the whole file: the largest that divides every rotated row.
//
// Rotating a model reads no weights: it sets the "prism.hadamard" keys and marks the tensors, whose
// rows are transformed as they stream. All that follows, calibration too, sees an ordinary model.
#pragma once

#include "core/tensors/model.h"

#define ROTATION_PREFIX "prism.hadamard."

// Whether the keys say that the values are rotated, be it in the source or on the way.
bool model_is_rotated(const struct model *model);
// The same for one tensor.
bool is_listed_as_rotated(const struct model *model, const char *name);

// Rotates every matrix that llama.cpp can. Fails if there is none.
bool rotate_model(struct context *context, struct model *model);

// Rotates a plain `source` as the keys of `file` say, so that the two can be compared. Does nothing
// if `file` is plain or `source` is rotated. The source's earlier tensors and keys are not changed.
bool rotate_like(struct context *context, const struct model *file, struct model *source);

// Brings a plan's list of rotated matrices up to date, after tensors were removed or renamed.
void relist_rotated(struct arena *arena, const struct model *model, struct plan *plan);
