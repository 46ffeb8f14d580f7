// The language of the kernels. An encoder must give the same bytes on every processor and GPU, yet
// use each one's full width, and a sum taken in another order rounds differently. So a kernel is
// written once, for one block, in what C, CUDA, GLSL and OpenCL C have in common. Its variables are
// lanes: a SIMD vector on a CPU, which holds 4, 8 or 16 blocks side by side, and one number on a
// GPU, where a thread has a block. Two invariants give every device the same bits: no result
// depends on another lane, and each operation below is exact or correctly rounded, or is built from
// such. docs/kernels.md has the rules that keep them.
//
// Types    lane, ilane, mask      a float, an int32 and a truth value in each lane
//          float, int, bool       "uniform": the same in all lanes; only these steer `if` and `for`
// Operators on lane               + - *  < <= > >= == !=    (never /; literals are written 1.0F)
//          on ilane               + - * & | ^ ~ << >>  and the comparisons; >> keeps the sign
// A uniform may stand beside a lane in an operator, and for any lane argument in the list below.
// To assign one to a lane, or pass it to a FUNCTION, write splat(0.0F) or isplat(0).
//
// Masks    both(m, n)  either(m, n)  differ(m, n)  negated(m)  nowhere()
//          select(m, a, b)  iselect(m, a, b)    a where m holds, else b
//          any_lane(m)            uniform; only to skip work that changes no lane where m is false
// Floats   minimum(a, b)  maximum(a, b)  clamped(x, low, high)  magnitude(x)
//          divide(a, b)           correctly rounded; 0 where b is 0
//          round_even(x)          for magnitudes below 2^22
//          flushed(x)             for a result that may be denormal: all devices then see zero
//          rough_inverse_root(x)  within 0.2%; x is not negative
// Integers iminimum(a, b)  imaximum(a, b)  iclamped(i, low, high)
//          shift_right(i, n)      brings in zeros;  sign_extended(i, bit_count);  parity(i)
// Between  to_lane(i)  to_ilane(x) (toward zero)  nearest_ilane(x)  nearest_ilane_away(x)
//          bits_of(x)  from_bits(i)  exponent_of(x)  power_of_two(i)
//          half_bits(x)  half_value(i)    F16, ties to even
//          as_float(int)  as_int(float)   for uniforms; there are no casts
// Tables   TABLE(float, levels, 16) = {...};  or of int.  levels[uniform] reads one entry;
//          look_up(levels, i), ilook_up(grid, i) read one a lane, fastest up to 16 entries
//          long_look_up(i) reads a kernel's one TABLE(int, long_table, LONG_TABLE_WORDS)
// Shapes   FUNCTION lane name(lane x, IN(lane, values, 16), OUT(ilane, codes, 16)) {...}
//          GLSL copies array arguments: keep them short, or out of inner loops.
//          STRUCT(fit) { lane scale; lane error; };  is passed and returned by value
//          UNROLL before a short `for` with constant bounds. GPU drivers compile at run time, and
//          slowly: UNROLL_ON_CPU before a long one, and ROLLED where they should not unroll unasked
//          OPERATION is a FUNCTION that a CPU always inlines; LARGE_FUNCTION, never
#pragma once

#if defined(INGOT_GLSL)
#include "core/kernels/lanes/glsl.h"
#elif defined(INGOT_OPENCL)
#include "core/kernels/lanes/opencl.h"
#elif defined(__CUDACC__)
#include "core/kernels/lanes/cuda.h"
#else
#include "core/kernels/lanes/simd.h"
#endif

// Lavapipe takes minutes to compile a long constant array, so Vulkan has that table in a buffer.
#ifdef INGOT_GLSL
#define long_look_up(i) table_words[i]
#else
#define long_look_up(i) ilook_up(long_table, i)
#endif

#include "core/kernels/lanes/derived.h"
