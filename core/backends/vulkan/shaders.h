// The kernels as SPIR-V.
#pragma once

#include "core/backends/gpu.h"

// A module in which a driver may neither fuse nor reorder any arithmetic, and must round to
// nearest, ties to even. With `keeps_special_values`, a decoder also asks for IEEE 754's infinities
// and NaNs, which damaged blocks hold. The caller frees it. NULL if memory runs out.
uint32_t *shader_exact(const struct type *type, enum direction direction, bool keeps_special_values,
                       size_t *word_count);
