// Two 16-bit integers in each lane, for searches: a CPU multiplies twice as many of these at once
// as floats, and rounds or sums in the same instruction. A GPU keeps two plain integers. Every
// result but a dot product must fit 16 bits.
//
//   make_pair(a, b)             from two ilanes
//   pair_sum(p, q)  pair_product(p, q)  pair_minimum(p, q)  pair_maximum(p, q)
//   pair_scaled(p, q)           p * q / 2^15, rounded half up
//   pair_dot(p, q)              the sum of the two products, an ilane
#pragma once

#include "core/kernels/lanes.h"

#define twice(i) make_pair(isplat(i), isplat(i))

#ifndef LANES

STRUCT(pair) {
    int first;
    int second;
};

OPERATION pair make_pair(int first, int second) {
    pair made;
    made.first = first;
    made.second = second;
    return made;
}

OPERATION pair pair_sum(pair p, pair q) {
    return make_pair(p.first + q.first, p.second + q.second);
}

OPERATION pair pair_product(pair p, pair q) {
    return make_pair(p.first * q.first, p.second * q.second);
}

OPERATION pair pair_minimum(pair p, pair q) {
    return make_pair(iminimum(p.first, q.first), iminimum(p.second, q.second));
}

OPERATION pair pair_maximum(pair p, pair q) {
    return make_pair(imaximum(p.first, q.first), imaximum(p.second, q.second));
}

OPERATION pair pair_scaled(pair p, pair q) {
    return make_pair((p.first * q.first + 0x4000) >> 15, (p.second * q.second + 0x4000) >> 15);
}

OPERATION int pair_dot(pair p, pair q) {
    return p.first * q.first + p.second * q.second;
}

#else

typedef int16_t pair __attribute__((vector_size(4 * LANES)));

#define pair_sum(p, q) ((p) + (q))
#define pair_product(p, q) ((p) * (q))

OPERATION pair make_pair(ilane first, ilane second) {
    return (pair)((first & 0xFFFF) | (second << 16));
}

#if defined(__aarch64__)

#define pair_minimum(p, q) ((pair)vminq_s16((int16x8_t)(p), (int16x8_t)(q)))
#define pair_maximum(p, q) ((pair)vmaxq_s16((int16x8_t)(p), (int16x8_t)(q)))
#define pair_scaled(p, q) ((pair)vqrdmulhq_s16((int16x8_t)(p), (int16x8_t)(q)))

OPERATION ilane pair_dot(pair p, pair q) {
    return (ilane)vpaddq_s32(vmull_s16(vget_low_s16((int16x8_t)p), vget_low_s16((int16x8_t)q)),
                             vmull_high_s16((int16x8_t)p, (int16x8_t)q));
}

#else

#if LANES == 16
#define on_pairs(name, p, q) _mm512_##name##_epi16((__m512i)(p), (__m512i)(q))
#elif LANES == 8
#define on_pairs(name, p, q) _mm256_##name##_epi16((__m256i)(p), (__m256i)(q))
#else
#define on_pairs(name, p, q) _mm_##name##_epi16((__m128i)(p), (__m128i)(q))
#endif

#define pair_minimum(p, q) ((pair)on_pairs(min, p, q))
#define pair_maximum(p, q) ((pair)on_pairs(max, p, q))
#define pair_dot(p, q) ((ilane)on_pairs(madd, p, q))

OPERATION pair pair_scaled(pair p, pair q) {
#if LANES == 4
    pair high = (pair)on_pairs(mulhi, p, q);
    __m128i top_of_low = _mm_srli_epi16((__m128i)(p * q), 14);
    return high + high + (pair)_mm_avg_epu16(top_of_low, _mm_setzero_si128());
#else
    return (pair)on_pairs(mulhrs, p, q);
#endif
}

#endif
#endif
