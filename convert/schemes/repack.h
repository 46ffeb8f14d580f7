// Packed weights as GGUF blocks, where a type holds their values exactly.
#pragma once

#include "convert/schemes/packed.h"

// Sets `*type` to the smallest such type for rows `width` long, or NULL. Reads the zero fields, to
// set their range in `packed`, and the scales, unless their dtype settles the matter.
bool repack_choose_type(struct context *context, struct packed *packed, int64_t width,
                        const struct type **type);

// The `copy_blocks` of a packed tensor.
void repack_blocks(const struct stored *stored, const struct fetched *fetched, int64_t first,
                   int64_t count, void *blocks);
