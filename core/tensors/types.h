// The tensor types of GGUF: ids, block sizes and limits.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The numbers that files hold.
enum type_id {
#define TYPE(type_name, number, ...) TYPE_##type_name = (number),
#include "core/tensors/type_rows.h"
#undef TYPE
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
    // A block's F16 scales: the byte of the first, and how many follow one another there. None if
    // its scales have another form.
    int scale_offset;
    int scale_count;
    // A type of 32 values a block, for rows that long blocks do not divide; TYPE_F32 if it has
    // none.
    enum type_id fallback;
    // Whether it ruins a model that has no importance.
    bool needs_importance;
    // What weights must already be for it to keep them, such as "ternary"; or NULL.
    const char *needs_weights;
    // Whether llama.cpp reads its blocks on a big-endian machine, with their F16 scales swapped.
    bool has_big_endian_blocks;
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
