// Tensor data for big-endian machines.
#pragma once

#include "core/tensors/types.h"

void swap_bytes(void *data, size_t size);

// Whether llama.cpp's tools define a big-endian form of the type.
bool type_has_big_endian_form(const struct type *type);
void blocks_make_big_endian(const struct type *type, void *blocks, int64_t count);
