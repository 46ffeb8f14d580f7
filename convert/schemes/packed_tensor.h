// Makes a stored tensor of packed weights, once their description has been checked.
#pragma once

#include "convert/schemes/packed.h"

// Checks that the parts agree in size, and finds the GGUF type that holds the values exactly, for
// which it may read the scales and zeros. `place` gives the name and the shape.
struct stored *packed_new(struct context *context, struct stored place, struct packed packed);

// NULL if `packed_new` did not make the tensor.
const struct packed *packed_of(const struct stored *stored);

// Reads act-order's table into `packed`, unless it puts the columns in groups of equal size, in
// order. `columns` and `groups` are set.
bool packed_read_groups(struct context *context, const struct stored *indices,
                        struct packed *packed);
