// Models whose matrices are stored Hadamard-rotated, as the "prism.hadamard" keys say.
// llama.cpp 1.0 gives a matrix's input the same transform, so the product is unchanged. All columns
// of such a matrix matter alike, which leaves importance nothing to find, but error feedback more
// to gain.
#pragma once

#include "core/tensors/model.h"

bool model_is_rotated(const struct model *model);
// The same for one tensor.
bool is_listed_as_rotated(const struct model *model, const char *name);

// Brings a plan's list of rotated matrices up to date, after tensors were removed or renamed.
void relist_rotated(struct arena *arena, const struct model *model, struct plan *plan);
