// What simd.h needs from AVX2.
#pragma once

#include <immintrin.h>

#define LANE_NUMBERS ((ilane){0, 1, 2, 3, 4, 5, 6, 7})

#define native_minimum _mm256_min_ps
#define native_maximum _mm256_max_ps
#define native_iminimum(a, b) ((ilane)_mm256_min_epi32((__m256i)(a), (__m256i)(b)))
#define native_imaximum(a, b) ((ilane)_mm256_max_epi32((__m256i)(a), (__m256i)(b)))
#define native_round(x) _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define native_nearest(x) ((ilane)_mm256_cvtps_epi32(x))

OPERATION bool any_lane(mask chosen) {
    return _mm256_movemask_ps((__m256)chosen) != 0;
}

// Looks among 8 entries from `first` on, reading no further than the table's end.
OPERATION __m256 look_up_in_part(const void *table, int count, int first, ilane index) {
    const float *start = (const float *)table + first;
    __m256 part = count - first >= 8
                      ? _mm256_loadu_ps(start)
                      : _mm256_maskload_ps(start, (__m256i)(LANE_NUMBERS < count - first));
    return _mm256_permutevar8x32_ps(part, (__m256i)index);
}

OPERATION ilane native_look_up(const void *table, int count, ilane index) {
    if (count <= 8) {
        return (ilane)look_up_in_part(table, count, 0, index);
    }
    if (count <= 16) {
        return (ilane)_mm256_blendv_ps(look_up_in_part(table, count, 0, index),
                                       look_up_in_part(table, count, 8, index),
                                       (__m256)(index << 28));
    }
    return (ilane)_mm256_i32gather_epi32(table, (__m256i)index, 4);
}
