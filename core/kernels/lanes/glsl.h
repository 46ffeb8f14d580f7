// Lanes in GLSL, which goes through the C preprocessor first. Nothing here says `precise`, which
// does not reach into functions: the Vulkan back end marks every operation in the SPIR-V instead.
#pragma once

#include "core/kernels/lanes/scalar.h"

#define FUNCTION
#define LARGE_FUNCTION FUNCTION
#define OPERATION
#define IN(type, name, count) type name[count]
#define OUT(type, name, count) out type name[count]
#define TABLE(type, name, count) const type name[count]
#define STRUCT(name) struct name
#define UNROLL [[unroll]]
#define ROLLED [[dont_unroll]]
#define UNROLL_ON_CPU ROLLED

#define bits_of(x) floatBitsToInt(x)
#define from_bits(i) intBitsToFloat(i)
#define as_float(i) float(i)
#define as_int(x) int(x)
#define as_unsigned(i) uint(i)
#define select(m, a, b) mix(float(b), float(a), m)
#define iselect(m, a, b) mix(int(b), int(a), m)
#define minimum(a, b) min(a, b)
#define maximum(a, b) max(a, b)
#define magnitude(x) abs(x)
#define round_even(x) roundEven(x)
#define nearest_ilane(x) int(roundEven(x))

#include "core/kernels/lanes/exact_division.h"
