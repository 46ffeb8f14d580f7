// Whether two stored tensors hold the same values.
#pragma once

#include "convert/containers/tensor_set.h"

// Reads both, up to the first difference.
bool stored_equal(struct context *context, const struct stored *a, const struct stored *b,
                  bool *is_same);

// Looks at the start of each tensor that both sets have, allowing for one being rounded to 16 bits.
// `differing` becomes the name of one that differs, or NULL.
bool tensor_sets_compare(struct context *context, const struct tensor_set *a,
                         const struct tensor_set *b, const char **differing);
