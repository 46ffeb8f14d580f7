// The safetensors container.
#pragma once

#include "convert/containers/tensor_set.h"

#define SAFETENSORS_HEADER_LIMIT ((uint64_t)64 << 20)

// Adds the file's tensors to `set`, in two reads.
bool safetensors_read(struct context *context, struct bytes *file, struct tensor_set *set);
