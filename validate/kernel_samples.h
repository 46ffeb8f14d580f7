// Seeded inputs for kernels, the same on every machine: ordinary blocks among those where
// encoders and devices go wrong.
#pragma once

#include "core/tensors/types.h"

// Each run of this many values is of one kind.
#define SAMPLE_RUN_VALUES 256
// This many runs hold every kind.
#define SAMPLE_KINDS 19

// Bell-shaped, zero, constant, tiny, denormal and huge values, ties and outliers. None is larger
// than `largest`.
void sample_values(uint64_t seed, float largest, int64_t count, float *values);

// Importance: even, widely spread, tiny, huge, and partly or wholly zero.
void sample_importance(uint64_t seed, int64_t count, float *importance);

void sample_bytes(uint64_t seed, size_t size, uint8_t *bytes);

// The first place where two decodings differ, or -1. All NaNs are equal, and so are both zeros.
int64_t first_different_value(const float *a, const float *b, int64_t count);
