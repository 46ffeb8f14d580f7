// Two 16-bit integers in each lane, for searches: a CPU multiplies twice as many of these at once
// as floats, and rounds or sums in the same instruction. A GPU keeps two plain integers. Every
// result but a dot product must fit 16 bits.
//
//   make_pair(a, b)             from two ilanes;  twice(i) from one uniform
//   bits_of_pair(p)  pair_of_bits(i)    to keep a pair in an ilane
//   pair_sum(p, q)  pair_product(p, q)  pair_minimum(p, q)  pair_maximum(p, q)
//   pair_difference(p, q)
//   pair_scaled(p, q)           p * q / 2^15, rounded half up
//   pair_dot(p, q)              the sum of the two products, an ilane
//   pair_look_up(table, p, i)   256 times the entry number (p + i) / 256, rounded down, of a table
//                               of 16 ints that fit a byte. Past either end, the entry there. The
//                               uniform i is from 0 to 4095.
//
// These take and give integers from 0 to 65535 instead. So may pair_difference.
//
//   first_of(p)  second_of(p)   as ilanes
//   pair_capped_sum(p, q)       at most 65535
//   pair_unsigned_minimum(p, q)  pair_shifted_left(p, count)  pair_masked(p, i)
#pragma once

#include "core/kernels/lanes.h"

#ifndef LANES

#define twice(i) make_pair(i, i)
#define pair_entry(table, place) (256 * table[iclamped((place) >> 8, 0, 15)])
#define pair_look_up(table, p, i)                                                                  \
    make_pair(pair_entry(table, (p).first + (i)), pair_entry(table, (p).second + (i)))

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

OPERATION int bits_of_pair(pair p) {
    return (p.first & 0xFFFF) + p.second * 0x10000;
}

OPERATION pair pair_of_bits(int bits) {
    return make_pair(((bits & 0xFFFF) ^ 0x8000) - 0x8000, bits >> 16);
}

OPERATION pair pair_sum(pair p, pair q) {
    return make_pair(p.first + q.first, p.second + q.second);
}

OPERATION pair pair_difference(pair p, pair q) {
    return make_pair(p.first - q.first, p.second - q.second);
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

#define first_of(p) (p).first
#define second_of(p) (p).second
#define pair_capped_sum(p, q) pair_minimum(pair_sum(p, q), twice(0xFFFF))
#define pair_unsigned_minimum(p, q) pair_minimum(p, q)
#define pair_shifted_left(p, count) pair_product(p, twice(1 << (count)))

OPERATION pair pair_masked(pair p, int kept) {
    return make_pair(p.first & kept, p.second & kept);
}

#else

typedef int16_t pair __attribute__((vector_size(4 * LANES)));
typedef uint16_t unsigned_pair __attribute__((vector_size(4 * LANES)));

#define twice(i) ((pair){0} + (int16_t)(i))
#define bits_of_pair(p) ((ilane)(p))
#define pair_of_bits(i) ((pair)(i))
#define pair_sum(p, q) ((p) + (q))
#define pair_difference(p, q) ((pair)((unsigned_pair)(p) - (unsigned_pair)(q)))
#define pair_product(p, q) ((p) * (q))
#define first_of(p) (bits_of_pair(p) & 0xFFFF)
#define second_of(p) shift_right(bits_of_pair(p), 16)
#define pair_shifted_left(p, count) ((pair)((unsigned_pair)(p) << (count)))
#define pair_masked(p, kept) ((p)&twice(kept))

OPERATION pair make_pair(ilane first, ilane second) {
    return (pair)((first & 0xFFFF) | (second << 16));
}

#if defined(__aarch64__)

#define pair_minimum(p, q) ((pair)vminq_s16((int16x8_t)(p), (int16x8_t)(q)))
#define pair_maximum(p, q) ((pair)vmaxq_s16((int16x8_t)(p), (int16x8_t)(q)))
#define pair_scaled(p, q) ((pair)vqrdmulhq_s16((int16x8_t)(p), (int16x8_t)(q)))
#define pair_capped_sum(p, q) ((pair)vqaddq_u16((uint16x8_t)(p), (uint16x8_t)(q)))
#define pair_unsigned_minimum(p, q) ((pair)vminq_u16((uint16x8_t)(p), (uint16x8_t)(q)))

OPERATION ilane pair_dot(pair p, pair q) {
    return (ilane)vpaddq_s32(vmull_s16(vget_low_s16((int16x8_t)p), vget_low_s16((int16x8_t)q)),
                             vmull_high_s16((int16x8_t)p, (int16x8_t)q));
}

#else

#if LANES == 16
#define on_vectors(name, p, q) _mm512_##name((__m512i)(p), (__m512i)(q))
#elif LANES == 8
#define on_vectors(name, p, q) _mm256_##name((__m256i)(p), (__m256i)(q))
#else
#define on_vectors(name, p, q) _mm_##name((__m128i)(p), (__m128i)(q))
#endif

#define pair_minimum(p, q) ((pair)on_vectors(min_epi16, p, q))
#define pair_maximum(p, q) ((pair)on_vectors(max_epi16, p, q))
#define pair_dot(p, q) ((ilane)on_vectors(madd_epi16, p, q))
#define pair_capped_sum(p, q) ((pair)on_vectors(adds_epu16, p, q))

OPERATION pair pair_unsigned_minimum(pair p, pair q) {
#if LANES == 4
    return pair_difference(p, on_vectors(subs_epu16, p, q));
#else
    return (pair)on_vectors(min_epu16, p, q);
#endif
}

OPERATION pair pair_scaled(pair p, pair q) {
#if LANES == 4
    pair high = (pair)on_vectors(mulhi_epi16, p, q);
    __m128i top_of_low = _mm_srli_epi16(on_vectors(mullo_epi16, p, q), 14);
    return high + high + (pair)_mm_avg_epu16(top_of_low, _mm_setzero_si128());
#else
    return (pair)on_vectors(mulhrs_epi16, p, q);
#endif
}

#endif

// The table in each 16 bytes of a vector.
OPERATION pair table_bytes(const int table[16]) {
    pair bytes = {0};
    UNROLL
    for (int i = 0; i < 2 * LANES; i++) {
        bytes[i] = (int16_t)((table[2 * i % 16] & 0xFF) + 256 * table[(2 * i + 1) % 16]);
    }
    return bytes;
}

#if defined(__aarch64__)

OPERATION pair pair_look_up(const int table[16], pair places, int added) {
    pair numbers = pair_minimum(pair_maximum((places + twice(added)) >> 8, twice(0)), twice(15));
    return (pair)vqtbl1q_u8((uint8x16_t)table_bytes(table),
                            (uint8x16_t)(numbers * twice(256) + twice(16)));
}

#elif LANES == 4

OPERATION pair pair_look_up(const int table[16], pair places, int added) {
    pair numbers = pair_minimum(pair_maximum((places + twice(added)) >> 8, twice(0)), twice(15));
    pair found;
    for (int i = 0; i < 2 * LANES; i++) {
        found[i] = (int16_t)(256 * table[numbers[i]]);
    }
    return found;
}

#else

// A byte shuffle reads the low 4 bits of each byte, and gives zero where the top bit is set. So the
// table's end is moved to the largest pair, where a sum saturates, and one maximum of bytes both
// holds the high byte at the table's start and sets the top bit of the low one.
OPERATION pair pair_look_up(const int table[16], pair places, int added) {
    pair moved = (pair)on_vectors(adds_epi16, places, twice(0x7000 + added));
    return (pair)on_vectors(shuffle_epi8, table_bytes(table),
                            on_vectors(max_epu8, moved, twice(0x7080)));
}

#endif
#endif
