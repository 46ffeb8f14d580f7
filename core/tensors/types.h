// The tensor types of GGUF: ids, block sizes and limits.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The numbers that files hold.
enum type_id {
    TYPE_F32 = 0,
    TYPE_F16 = 1,
    TYPE_Q4_0 = 2,
    TYPE_Q4_1 = 3,
    TYPE_Q5_0 = 6,
    TYPE_Q5_1 = 7,
    TYPE_Q8_0 = 8,
    TYPE_Q2_K = 10,
    TYPE_Q3_K = 11,
    TYPE_Q4_K = 12,
    TYPE_Q5_K = 13,
    TYPE_Q6_K = 14,
    TYPE_IQ2_XXS = 16,
    TYPE_IQ2_XS = 17,
    TYPE_IQ3_XXS = 18,
    TYPE_IQ1_S = 19,
    TYPE_IQ4_NL = 20,
    TYPE_IQ3_S = 21,
    TYPE_IQ2_S = 22,
    TYPE_IQ4_XS = 23,
    TYPE_I8 = 24,
    TYPE_I16 = 25,
    TYPE_I32 = 26,
    TYPE_I64 = 27,
    TYPE_F64 = 28,
    TYPE_IQ1_M = 29,
    TYPE_BF16 = 30,
    TYPE_TQ1_0 = 34,
    TYPE_TQ2_0 = 35,
    TYPE_MXFP4 = 39,
    TYPE_NVFP4 = 40,
    TYPE_Q1_0 = 41,
    TYPE_Q2_0 = 42,
    TYPE_F8_E4M3 = 43,
    TYPE_ID_END
};

enum type_kind {
    KIND_FLOAT,     // F32, F16, BF16: what encoders read
    KIND_QUANTIZED, // blocks, with an encoder and a decoder; F8_E4M3's hold one value
    KIND_OPAQUE,    // integers and F64: only ever copied
};

struct type {
    enum type_id id;
    const char *name; // "Q4_K"
    enum type_kind kind;
    int block_values;
    int block_bytes;
    // The largest magnitude that the encoder turns into a finite block that is near the input.
    float largest_value;
    // The root mean square error of a sound encoder on bell-shaped values: relative to theirs, and
    // the absolute error that remains when they are too small for the type's scales.
    float typical_error;
    float error_floor;
    // Roughly how much longer it takes to encode a value than to copy it. The boundaries of
    // --part follow from it, so it stays as it is when an encoder gets quicker.
    int encoding_cost;
    // Whether encoding costs so little that a trip to a GPU would only slow it.
    bool is_cheap;
};

// NULL for an id that no type has.
const struct type *type_of(uint32_t id);
// In any letter case; NULL if unknown.
const struct type *type_named(const char *name);

// The bytes that `count` values take. `count` is a whole number of blocks.
static inline uint64_t type_bytes(const struct type *type, int64_t count) {
    return (uint64_t)(count / type->block_values) * (uint64_t)type->block_bytes;
}

static inline double type_bits_per_value(const struct type *type) {
    return 8.0 * type->block_bytes / type->block_values;
}
