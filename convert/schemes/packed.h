// The one encoding behind every quantization scheme. A scheme only describes its tensors:
//
//     value = (code - zero) * (scale * factor) + shift
//
// with a scale and a zero for each group of rows and columns. A table may stand in for the
// subtraction, and FP8 elements for the codes.
#pragma once

#include "convert/schemes/companions.h"
#include "convert/schemes/fields.h"

// The most groups that a row may have if its columns are assigned to them one by one.
#define SCATTERED_GROUP_LIMIT TILE_COLUMNS

extern const float e2m1_values[16];

struct packed {
    int64_t rows; // of all matrices; need not be those of the tensor
    int64_t columns;

    const struct stored *elements; // FP8; or else
    struct fields codes;
    const float *table; // of each code's value, or NULL

    int64_t group_columns;
    int64_t group_rows;              // 0 means 1
    int64_t matrix_rows;             // groups start anew in each matrix; 0 means `rows`
    const uint16_t *group_of_column; // act-order, or NULL
    int64_t groups;                  // in a row; 0 means as many as `group_columns` makes

    const struct stored *scales; // [rows of groups][groups]
    bool scales_are_transposed;
    float factor; // 0 means 1
    float shift;
    const struct stored *shifts; // added too: [rows of groups][groups], or NULL. Not with act-order

    int zero;                         // added to whichever of these two is present
    struct fields zero_fields;        // [rows of groups][groups]
    const struct stored *zero_values; // likewise

    struct companions companions;

    // Set by `packed_new` if there are zero fields.
    int lowest_zero;
    int highest_zero;
};

// Checks that the parts agree in size, and finds the GGUF type that holds the values exactly, for
// which it may read the scales and zeros. `place` gives the name and the shape.
struct stored *packed_new(struct context *context, struct stored place, struct packed packed);

// NULL if `packed_new` did not make the tensor.
const struct packed *packed_of(const struct stored *stored);

// Reads act-order's table into `packed`, unless it puts the columns in groups of equal size, in
// order. `columns` and `groups` are set.
bool packed_read_groups(struct context *context, const struct stored *indices,
                        struct packed *packed);

// The scales and zeros of some groups of one row.
struct row_groups {
    int64_t first;
    int64_t count;
    float scales[TILE_COLUMNS];
    float zeros[TILE_COLUMNS];
    float shifts[TILE_COLUMNS]; // if the matrix has them
};

// Those behind the columns of `tile`, in the given row.
void packed_row_groups(const struct packed *packed, const struct fetched *fetched, struct box tile,
                       int64_t row, struct row_groups *groups);
