// The kernels as SPIR-V.
#pragma once

#include "core/backends/gpu.h"

// A module in which a driver may neither fuse nor reorder any arithmetic. The caller frees it.
// NULL if memory runs out.
uint32_t *shader_exact(const struct type *type, enum direction direction, size_t *word_count);
