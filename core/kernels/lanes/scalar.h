// What CUDA, GLSL and OpenCL C have in common: a thread is one lane.
#pragma once

#define lane float
#define ilane int
#define mask bool

#define splat(x) (x)
#define isplat(i) (i)
#define to_lane(i) as_float(i)
#define to_ilane(x) as_int(x)
#define shift_right(i, count) as_int(as_unsigned(i) >> (count))

#define both(m, n) ((m) && (n))
#define either(m, n) ((m) || (n))
#define differ(m, n) ((m) != (n))
#define negated(m) (!(m))
#define any_lane(m) (m)

#define iminimum(a, b) min(a, b)
#define imaximum(a, b) max(a, b)

#define look_up(table, i) (table)[i]
#define ilook_up(table, i) (table)[i]
