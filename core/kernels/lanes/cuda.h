// Lanes in CUDA. Compiled with -fmad=false and -ftz=true.
#pragma once

#include "core/kernels/lanes/scalar.h"

#define FUNCTION static __device__ inline
#define LARGE_FUNCTION FUNCTION
#define OPERATION static __device__ __forceinline__
#define IN(type, name, count) const type name[count]
#define OUT(type, name, count) type name[count]
#define TABLE(type, name, count) static __device__ const type name[count]
#define STRUCT(name) struct name
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define UNROLL_ON_CPU ROLLED

#define bits_of(x) __float_as_int(x)
#define from_bits(i) __int_as_float(i)
#define as_float(i) float(i)
#define as_int(x) int(x)
#define as_unsigned(i) unsigned(i)
#define select(m, a, b) ((m) ? (a) : (b))
#define iselect(m, a, b) ((m) ? (a) : (b))
#define minimum(a, b) fminf(a, b)
#define maximum(a, b) fmaxf(a, b)
#define magnitude(x) fabsf(x)
#define flushed(x) (x)
#define nearest_ilane(x) __float2int_rn(x)

// Beside 1.5 * 2^23 a float's last place is 1. Two additions are quicker than the rounding unit.
OPERATION float round_even(float x) {
    return (x + 12582912.0F) - 12582912.0F;
}

OPERATION float divide(float a, float b) {
    return b == 0.0F ? 0.0F : __fdiv_rn(a, b);
}
