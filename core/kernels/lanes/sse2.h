// What simd.h needs from SSE2, which every x86-64 processor has.
#pragma once

#include <emmintrin.h>

#include "core/kernels/lanes/four.h"

#define native_minimum _mm_min_ps
#define native_maximum _mm_max_ps
#define native_round(x) _mm_cvtepi32_ps(_mm_cvtps_epi32(x))
#define native_nearest(x) ((ilane)_mm_cvtps_epi32(x))

OPERATION ilane native_iminimum(ilane a, ilane b) {
    return b ^ ((a ^ b) & (a < b));
}

OPERATION ilane native_imaximum(ilane a, ilane b) {
    return b ^ ((a ^ b) & (a > b));
}

OPERATION bool any_lane(mask chosen) {
    return _mm_movemask_ps((__m128)chosen) != 0;
}
