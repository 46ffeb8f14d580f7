// Turns one chunk into the bytes of each of its outputs: checked, encoded and measured.
#pragma once

#include "gguf/writer.h"

// What the outputs of a chunk share. Set the first four fields, and leave the rest zero.
struct chunk_encoder {
    struct worker *worker;
    const struct chunk *chunk;
    const struct write_options *options;
    const void *given_blocks; // optional: the rows are encoded already, and are only checked

    const struct type *float_type; // of `floats`, once they are needed
    const void *floats;
    float largest;
};

// The rows in the tensor's planned type, valid until the next call; NULL on failure. A value that
// is not finite, or too large for the type, is FAULT_INPUT. Adds to `measured`.
const void *chunk_encode(struct chunk_encoder *encoder, const struct planned_tensor *planned,
                         bool big_endian, struct tensor_error *measured);

void tensor_error_merge(struct tensor_error *total, struct tensor_error more);

// Whether a weight of that magnitude can only be damage.
bool weight_is_wild(const char *tensor_name, float magnitude);
