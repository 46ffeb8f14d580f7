// Lanes in GLSL, which goes through the C preprocessor first. Nothing here says `precise`, which
// does not reach into functions: the Vulkan back end marks every operation in the SPIR-V instead.
#pragma once

#include "core/kernels/lanes/scalar.h"

#define FUNCTION
#define LARGE_FUNCTION FUNCTION
#define OPERATION
#define IN(type, name, count) type name[count]
#define OUT(type, name, count) out type name[count]
#define INOUT(type, name, count) inout type name[count]
#define TABLE(type, name, count) const type name[count]
#define STRUCT(name) struct name
#define UNROLL [[unroll]]
#define ROLLED [[dont_unroll]]
#define UNROLL_ON_CPU ROLLED

#define bits_of(x) floatBitsToInt(x)
#define from_bits(i) intBitsToFloat(i)
#define shift_right(i, count) int(uint(i) >> (count))
#define select(m, a, b) mix(float(b), float(a), m)
#define iselect(m, a, b) mix(int(b), int(a), m)
#define minimum(a, b) min(a, b)
#define maximum(a, b) max(a, b)
#define magnitude(x) abs(x)
#define round_even(x) roundEven(x)
#define nearest_ilane(x) int(roundEven(x))

// A Vulkan device may keep denormals.
float flushed(float x) {
    return from_bits((bits_of(x) & 0x7F800000) == 0 ? bits_of(x) & (1 << 31) : bits_of(x));
}

// Vulkan's quotient may be a few places off, so this divides the 24-bit significands, and corrects
// the result by the remainder, which integers give exactly. No quotient of two floats is a tie.
float divide(float a, float b) {
    int a_bits = bits_of(a);
    int b_bits = bits_of(b);
    int a_exponent = (a_bits >> 23) & 0xFF;
    int b_exponent = (b_bits >> 23) & 0xFF;
    int dividend = (a_bits & 0x7FFFFF) | 0x800000;
    int divisor = (b_bits & 0x7FFFFF) | 0x800000;
    int shift = dividend < divisor ? 24 : 23;

    float inverse = 1.0F / float(divisor);
    int quotient = int(float(dividend) * inverse * float(1 << shift));
    int remainder = (dividend << shift) - quotient * divisor;
    int correction = int(roundEven(float(remainder) * inverse));
    remainder -= correction * divisor;
    quotient += correction + int(2 * remainder > divisor) - int(2 * remainder < -divisor);

    int exponent = a_exponent - b_exponent + 150 - shift;
    int size = exponent > 254 ? 0x7F800000 : ((exponent - 1) << 23) + quotient;
    size = exponent < 1 || a_exponent == 0 ? 0 : size;
    return b_exponent == 0 ? 0.0F : from_bits(size | ((a_bits ^ b_bits) & (1 << 31)));
}
