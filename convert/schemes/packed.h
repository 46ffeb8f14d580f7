// The one encoding behind every quantization scheme. A scheme only describes its tensors:
//
//     value = (code - zero) * (scale * factor) + shift
//
// with a scale and a zero for each group of rows and columns. A table may stand in for the
// subtraction, and FP8 elements for the codes.
#pragma once

#include "convert/schemes/fields.h"
#include "core/support/json.h"

// The most groups that a row may have if its columns are assigned to them one by one.
#define SCATTERED_GROUP_LIMIT TILE_COLUMNS

extern const float e2m1_values[16];

// What a checkpoint says of a layer beside its weights, as far as llama.cpp can use it.
struct companions {
    const float *fp8_scales; // one for each matrix of E4M3 weights; NULL if there are more
    float cache_scale;       // of the keys or values that the layer makes; 0 if there is none
    bool has_input_scale;
    const cJSON *settings;
};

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

// Which row of `scales` serves a row of the matrix.
int64_t packed_group_row(const struct packed *packed, int64_t row);

// The `needs` and `decode` of a stored tensor whose `details` are a `struct packed`.
void packed_needs(const struct stored *stored, int64_t first, int64_t count,
                  struct span_list *list);
void packed_decode(const struct stored *stored, const struct fetched *fetched, int64_t first,
                   int64_t count, float *values);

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
