// Lanes of F32, F16 and BF16 values, for the instruction set being compiled.
#pragma once

#include "core/backends/cpu/moves.h"
#include "core/tensors/types.h"

// Fused where the processor can, so only for products that are exact.
#if LANES == 16
#define multiply_add(a, b, c) _mm512_fmadd_ps(a, splat(b), c)
#elif defined(__FMA__)
#define multiply_add(a, b, c) _mm256_fmadd_ps(a, splat(b), c)
#elif defined(__aarch64__)
#define multiply_add(a, b, c) vfmaq_n_f32(c, a, b)
#else
#define multiply_add(a, b, c) ((a) * (b) + (c))
#endif

OPERATION int size_of(enum type_id type) {
    return type == TYPE_F32 ? 4 : 2;
}

OPERATION lane load_floats(enum type_id type, const uint8_t *source) {
    if (type == TYPE_F32) {
        return from_bits(load_words(source));
    }
    short_lane shorts = load_shorts(source);
    return type == TYPE_F16 ? widen_halves(shorts) : from_bits(widen_shorts(shorts) << 16);
}
