// Converters differ in which matrices they fuse. Matrices that read the same input have the same
// importance, so an entry that was measured on one layout of a model serves the other.
#pragma once

#include "quantize/importance_file.h"

// An entry that fits `tensor`, and was made for a matrix that the model holds in another form; or
// NULL.
const struct importance_entry *entry_of_other_layout(const struct importance_file *file,
                                                     const struct model *model,
                                                     const struct tensor *tensor);

// Whether the entry, which names no tensor of the model, fits one in that way.
bool entry_has_other_layout(const struct importance_entry *entry, const struct model *model);
