// What simd.h needs from AVX-512 (F, BW, DQ and VL).
#pragma once

#include <immintrin.h>

#define LANE_NUMBERS ((ilane){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})

#define native_minimum _mm512_min_ps
#define native_maximum _mm512_max_ps
#define native_iminimum(a, b) ((ilane)_mm512_min_epi32((__m512i)(a), (__m512i)(b)))
#define native_imaximum(a, b) ((ilane)_mm512_max_epi32((__m512i)(a), (__m512i)(b)))
#define native_round(x) _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define native_nearest(x) ((ilane)_mm512_cvtps_epi32(x))

OPERATION bool any_lane(mask chosen) {
    return _mm512_movepi32_mask((__m512i)chosen) != 0;
}

// Up to 16 entries from `first` on, reading no further than the table's end.
OPERATION __m512i table_part(const void *table, int count, int first) {
    __mmask16 present = count - first >= 16 ? 0xFFFF : (1U << (count - first)) - 1;
    return _mm512_maskz_loadu_epi32(present, (const int32_t *)table + first);
}

OPERATION ilane native_look_up(const void *table, int count, ilane index) {
    if (count <= 16) {
        return (ilane)_mm512_permutexvar_epi32((__m512i)index, table_part(table, count, 0));
    }
    if (count <= 32) {
        return (ilane)_mm512_permutex2var_epi32(table_part(table, count, 0), (__m512i)index,
                                                table_part(table, count, 16));
    }
    return (ilane)_mm512_i32gather_epi32((__m512i)index, table, 4);
}
