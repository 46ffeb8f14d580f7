// One GGUF file's header.
#pragma once

#include "core/tensors/model.h"

// Reads the keys into `metadata`, and adds the tensors and the file to `model`. `split` is the
// file's place in its set.
bool gguf_read_header(struct context *context, struct bytes *bytes, int split,
                      struct metadata *metadata, struct model *model);
