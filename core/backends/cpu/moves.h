// Moves between memory and lanes, for the instruction set being compiled.
#pragma once

#include <string.h>

#include "core/kernels/lanes.h"

OPERATION ilane load_words(const void *source) {
    ilane words;
    memcpy(&words, source, sizeof words);
    return words;
}

OPERATION void store_words(void *target, ilane words) {
    memcpy(target, &words, sizeof words);
}

// The steps of a transposition. Within each 128 bits, pair_words and pair_doubles interleave the
// low or the high halves of two vectors.
#if LANES == 16
#define pair_words(side, a, b) ((ilane)_mm512_unpack##side##_epi32((__m512i)(a), (__m512i)(b)))
#define pair_doubles(side, a, b) ((ilane)_mm512_unpack##side##_epi64((__m512i)(a), (__m512i)(b)))
#define even_quads(a, b) ((ilane)_mm512_shuffle_i32x4((__m512i)(a), (__m512i)(b), 0x88))
#define odd_quads(a, b) ((ilane)_mm512_shuffle_i32x4((__m512i)(a), (__m512i)(b), 0xDD))
#elif LANES == 8
#define pair_words(side, a, b) ((ilane)_mm256_unpack##side##_epi32((__m256i)(a), (__m256i)(b)))
#define pair_doubles(side, a, b) ((ilane)_mm256_unpack##side##_epi64((__m256i)(a), (__m256i)(b)))
#define even_quads(a, b) ((ilane)_mm256_permute2x128_si256((__m256i)(a), (__m256i)(b), 0x20))
#define odd_quads(a, b) ((ilane)_mm256_permute2x128_si256((__m256i)(a), (__m256i)(b), 0x31))
#elif defined(__SSE2__)
#define pair_words(side, a, b) ((ilane)_mm_unpack##side##_epi32((__m128i)(a), (__m128i)(b)))
#define pair_doubles(side, a, b) ((ilane)_mm_unpack##side##_epi64((__m128i)(a), (__m128i)(b)))
#else
#define zip_lo(type) vzip1q_##type
#define zip_hi(type) vzip2q_##type
#define pair_words(side, a, b) ((ilane)zip_##side(s32)((int32x4_t)(a), (int32x4_t)(b)))
#define pair_doubles(side, a, b) ((ilane)zip_##side(s64)((int64x2_t)(a), (int64x2_t)(b)))
#endif

#if LANES >= 8
OPERATION void exchange_quads(ilane tile[LANES], int distance) {
    UNROLL
    for (int pair = 0; pair < LANES / 2; pair++) {
        int row = pair / distance * 2 * distance + pair % distance;
        ilane even = even_quads(tile[row], tile[row + distance]);
        tile[row + distance] = odd_quads(tile[row], tile[row + distance]);
        tile[row] = even;
    }
}
#endif

// Swaps the rows and columns of a square of words.
OPERATION void transpose(ilane tile[LANES]) {
    UNROLL
    for (int row = 0; row < LANES; row += 4) {
        ilane low_01 = pair_words(lo, tile[row], tile[row + 1]);
        ilane high_01 = pair_words(hi, tile[row], tile[row + 1]);
        ilane low_23 = pair_words(lo, tile[row + 2], tile[row + 3]);
        ilane high_23 = pair_words(hi, tile[row + 2], tile[row + 3]);
        tile[row] = pair_doubles(lo, low_01, low_23);
        tile[row + 1] = pair_doubles(hi, low_01, low_23);
        tile[row + 2] = pair_doubles(lo, high_01, high_23);
        tile[row + 3] = pair_doubles(hi, high_01, high_23);
    }
#if LANES >= 8
    exchange_quads(tile, 4);
#endif
#if LANES == 16
    exchange_quads(tile, 8);
#endif
}

// LANES values of 16 bits.
typedef uint16_t short_lane __attribute__((vector_size(2 * LANES)));

OPERATION short_lane load_shorts(const void *source) {
    short_lane shorts;
    memcpy(&shorts, source, sizeof shorts);
    return shorts;
}

#if LANES == 16
#define widen_shorts(shorts) ((ilane)_mm512_cvtepu16_epi32((__m256i)(shorts)))
#define widen_halves(shorts) ((lane)_mm512_cvtph_ps((__m256i)(shorts)))
#define narrow_to_halves(x) ((short_lane)_mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT))
#elif LANES == 8
#define widen_shorts(shorts) ((ilane)_mm256_cvtepu16_epi32((__m128i)(shorts)))
#define widen_halves(shorts) ((lane)_mm256_cvtph_ps((__m128i)(shorts)))
#define narrow_to_halves(x) ((short_lane)_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT))
#elif defined(__SSE2__)
#define widen_shorts(shorts) __builtin_convertvector(shorts, ilane)
#define widen_halves(shorts) half_value(widen_shorts(shorts))
#define narrow_to_halves(x) __builtin_convertvector(half_bits(x), short_lane)
#else
#define widen_shorts(shorts) ((ilane)vmovl_u16((uint16x4_t)(shorts)))
#define widen_halves(shorts) ((lane)vcvt_f32_f16((float16x4_t)(shorts)))
#define narrow_to_halves(x) ((short_lane)vcvt_f16_f32((float32x4_t)(x)))
#endif
