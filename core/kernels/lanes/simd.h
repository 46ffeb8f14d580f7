// Lanes in C: the compiler's vector types, and intrinsics where those have no operator.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

typedef float lane __attribute__((vector_size(4 * LANES)));
typedef int32_t ilane __attribute__((vector_size(4 * LANES)));
typedef uint32_t ulane __attribute__((vector_size(4 * LANES)));
typedef ilane mask;

#define FUNCTION static inline __attribute__((unused))
#define LARGE_FUNCTION static __attribute__((noinline, unused))
#define OPERATION static inline __attribute__((always_inline, unused))
#define IN(type, name, count) const type name[count]
#define OUT(type, name, count) type name[count]
#define TABLE(type, name, count) static const type name[count] __attribute__((unused))
#define STRUCT(name)                                                                               \
    typedef struct name name;                                                                      \
    struct name
#define UNROLL _Pragma("GCC unroll 256")
#define UNROLL_ON_CPU UNROLL
#define ROLLED

#if defined(__AVX512F__)
#include "core/kernels/lanes/avx512.h"
#elif defined(__AVX2__)
#include "core/kernels/lanes/avx2.h"
#elif defined(__SSE2__)
#include "core/kernels/lanes/sse2.h"
#elif defined(__aarch64__)
#include "core/kernels/lanes/neon.h"
#else
#error "Ingot's kernels need x86-64 or aarch64"
#endif

// Subtracting zero changes no value, and the compiler drops it.
#define splat(x) ((x) - (lane){0})
#define isplat(i) ((i) - (ilane){0})
#define as_float(i) ((float)(i))
#define as_int(x) ((int)(x))
#define bits_of(x) ((ilane)splat(x))
#define from_bits(i) ((lane)isplat(i))
#define to_lane(i) __builtin_convertvector(isplat(i), lane)
#define to_ilane(x) __builtin_convertvector(splat(x), ilane)
#define nearest_ilane(x) native_nearest(splat(x))
#define round_even(x) native_round(splat(x))
#define shift_right(i, count) ((ilane)((ulane)isplat(i) >> (ulane)isplat(count)))

#define both(m, n) ((m) & (n))
#define either(m, n) ((m) | (n))
#define differ(m, n) ((m) ^ (n))
#define negated(m) (~(m))
#define select(m, a, b) ((lane)blend_lanes(m, bits_of(a), bits_of(b)))
#define iselect(m, a, b) blend_lanes(m, isplat(a), isplat(b))

#define minimum(a, b) native_minimum(splat(a), splat(b))
#define maximum(a, b) native_maximum(splat(a), splat(b))
#define iminimum(a, b) native_iminimum(isplat(a), isplat(b))
#define imaximum(a, b) native_imaximum(isplat(a), isplat(b))
#define magnitude(x) from_bits(bits_of(x) & 0x7FFFFFFF)
#define flushed(x) (x)
#define divide(a, b) divide_lanes(splat(a), splat(b))

#define ilook_up(table, i) native_look_up(table, sizeof(table) / 4, isplat(i))
#define look_up(table, i) ((lane)ilook_up(table, i))

OPERATION ilane blend_lanes(mask chosen, ilane a, ilane b) {
    return (chosen & a) | (~chosen & b);
}

OPERATION lane divide_lanes(lane a, lane b) {
    return (lane)((ilane)(a / b) & (b != 0.0F));
}
