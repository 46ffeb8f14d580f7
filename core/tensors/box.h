// Runs of a matrix's elements as rectangles, and rectangles as tiles that fit a cache.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/support/numbers.h"

struct box {
    int64_t row;
    int64_t rows;
    int64_t column;
    int64_t columns;
};

static inline int64_t divide_up(int64_t count, int64_t step) {
    return (count + step - 1) / step;
}

// The smallest box around the elements [first, first + count) of a matrix `width` wide.
static inline struct box box_around(int64_t first, int64_t count, int64_t width) {
    const int64_t row = first / width;
    const int64_t rows = (first + count - 1) / width - row + 1;
    return rows == 1 ? (struct box){row, 1, first % width, count}
                     : (struct box){row, rows, 0, width};
}

// Walks the elements [first, end) as tiles. Start it with these five fields set.
struct tiling {
    int64_t first;
    int64_t end;
    int64_t width;
    int64_t most_rows;
    int64_t most_columns;
    struct box band; // the rows that are being cut, less the tiles already given
};

static inline bool tiling_next(struct tiling *tiling, struct box *tile) {
    struct box *band = &tiling->band;
    if (band->columns == 0) {
        const int64_t left = tiling->end - tiling->first;
        if (left == 0) {
            return false;
        }
        band->row = tiling->first / tiling->width;
        band->column = tiling->first % tiling->width;
        band->columns = MIN(left, tiling->width - band->column);
        band->rows =
            band->columns < tiling->width ? 1 : MIN(left / tiling->width, tiling->most_rows);
        tiling->first += band->rows * band->columns;
    }
    *tile = *band;
    tile->columns = MIN(band->columns, tiling->most_columns);
    band->column += tile->columns;
    band->columns -= tile->columns;
    return true;
}
