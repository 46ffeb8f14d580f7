// A matrix of unsigned integers of 1 to 8 bits, as quantization libraries pack them.
//
// A "line" is a row of the matrix, or a column if `packs_rows`. The fields of a line follow one
// another as a stream of bits, which is cut into 32-bit words. The words of a line are either
// consecutive, or interleaved with those of the other lines:
//
//     consecutive   line 0: w0 w1 w2 | line 1: w0 w1 w2
//     interleaved   w0 of line 0, w0 of line 1 | w1 of line 0, w1 of line 1 | ...
#pragma once

#include "core/tensors/box.h"
#include "core/tensors/stored.h"

#define TILE_ROWS 16
#define TILE_COLUMNS 4096

enum field_order {
    FIELDS_LOW_FIRST,
    FIELDS_HIGH_FIRST, // of 4 bits, the first in the upper half of its byte
    FIELDS_AWQ,        // of 4 bits, in the order 0 2 4 6 1 3 5 7; the lines are columns
    FIELDS_QUARTERS,   // of 2 bits; a byte holds one from each quarter of the rows
};

struct fields {
    const struct stored *array; // NULL if there are none
    int bits;
    enum field_order order;
    bool packs_rows;
    bool is_interleaved;
    bool is_signed;    // the top bit is flipped, which adds 2^(bits - 1)
    bool is_one_short; // one was subtracted from each field, borrowing from the next in its word
    bool has_word_offsets; // fields of 3 bits, with a constant subtracted from each word
    int64_t line_bytes;    // set by `fields_fit`
    int64_t line_count;    // likewise
};

// Whether the array holds a matrix of this size, with less than `slack_bits` to spare in a line.
bool fields_fit(struct fields *fields, int64_t rows, int64_t columns, int64_t slack_bits);

// The bytes that hold a box.
struct span fields_span(const struct fields *fields, struct box box);

// Unpacks a box of at most TILE_ROWS by TILE_COLUMNS.
void fields_unpack(const struct fields *fields, const struct fetched *fetched, struct box box,
                   uint8_t (*codes)[TILE_COLUMNS]);
