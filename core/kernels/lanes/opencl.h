// Lanes in OpenCL C 1.2. The C preprocessor runs when Ingot is built, so a driver sees none of
// these macros, and they may take names that OpenCL uses for other things.
#pragma once

#pragma OPENCL FP_CONTRACT OFF

// OpenCL's as_int and as_float keep the bits. Below, they become ours, which convert.
static int bits_of(float x) {
    return as_int(x);
}

static float from_bits(int i) {
    return as_float(i);
}

#include "core/kernels/lanes/scalar.h"

#define FUNCTION static
#define LARGE_FUNCTION FUNCTION
#define OPERATION static
#define IN(type, name, count) const type name[count]
#define OUT(type, name, count) type name[count]
#define TABLE(type, name, count) __constant type name[count]
#define STRUCT(name)                                                                               \
    typedef struct name name;                                                                      \
    struct name
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define UNROLL_ON_CPU ROLLED

// Keywords of OpenCL that a kernel may use as names.
#define constant constant_
#define global global_
#define half half_
#define local local_

#define as_float(i) ((float)(i))
#define as_int(x) ((int)(x))
#define as_unsigned(i) ((uint)(i))
#define select(m, a, b) ((m) ? (a) : (b))
#define iselect(m, a, b) ((m) ? (a) : (b))
#define minimum(a, b) fmin(as_float(a), as_float(b))
#define maximum(a, b) fmax(as_float(a), as_float(b))
#define magnitude(x) fabs(x)
#define round_even(x) rint(x)
#define nearest_ilane(x) as_int(rint(x))

#include "core/kernels/lanes/exact_division.h"
