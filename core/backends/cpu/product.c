// Matrix products for one instruction set. The vectors lie across the lanes and each weight is
// broadcast, so a sum always runs from the first column to the last, however wide the lanes are.
#include "core/backends/cpu/code.h"
#include "core/backends/cpu/float_lanes.h"
#include "core/support/numbers.h"

#define WEIGHT_BITS 11
#define VECTOR_BITS 13
// Smaller magnitudes count as zero, so that no product is subnormal, and so inexact. 2^-60.
#define LEAST_MAGNITUDE_BITS ((127 - 60) << 23)

// A tile's sums, two lanes for each of its rows, fill the registers.
#if LANES == 16 || defined(__aarch64__)
#define TILE_ROWS 12
#else
#define TILE_ROWS 6
#endif
// A block's sums stay in the second cache, and a tile's rounded weights in the first.
#define BLOCK_ROWS 48
#define BLOCK_VECTORS 128
#define DEPTH 256
#define PREFETCH_COLUMNS 16

typedef lane block_sums[BLOCK_ROWS][BLOCK_VECTORS / LANES];
typedef float tile_weights[TILE_ROWS][DEPTH];

OPERATION lane without_tiny(lane values) {
    ilane bits = bits_of(values);
    return from_bits(iselect((bits & MAGNITUDE_BITS) < LEAST_MAGNITUDE_BITS, isplat(0), bits));
}

OPERATION lane rounded(lane values, int significant_bits) {
    int dropped = 24 - significant_bits;
    ilane bits = bits_of(values);
    ilane nearest = (ilane)((ulane)bits + (1U << (dropped - 1))) & -(1 << dropped);
    return without_tiny(from_bits(iselect((bits & MAGNITUDE_BITS) >= 0x7F800000, bits, nearest)));
}

// F16 and BF16 have no more bits than are kept, and F16 has no tiny values.
OPERATION lane rounded_weights(enum type_id type, lane values) {
    if (type == TYPE_F16) {
        return values;
    }
    return type == TYPE_BF16 ? without_tiny(values) : rounded(values, WEIGHT_BITS);
}

OPERATION lane load_part(enum type_id type, const uint8_t *source, int64_t count) {
    if (count >= LANES) {
        return load_floats(type, source);
    }
    uint8_t rest[sizeof(lane)] = {0};
    memcpy(rest, source, count * size_of(type));
    return load_floats(type, rest);
}

// Where the lane of vectors that starts at `first` lies, for the first column.
OPERATION int64_t lane_start(int64_t first, int64_t columns) {
    return first / PRODUCT_PANEL * PRODUCT_PANEL * columns + first % PRODUCT_PANEL;
}

static void pack(const float *const *vectors, int64_t count, int64_t columns, float *panels) {
    for (int64_t first = 0; first < (int64_t)round_up(count, PRODUCT_PANEL); first += LANES) {
        float *target = panels + lane_start(first, columns);
        for (int64_t column = 0; column < columns; column += LANES) {
            ilane square[LANES] = {0};
            for (int i = 0; i < LANES && first + i < count; i++) {
                const uint8_t *source = (const uint8_t *)(vectors[first + i] + column);
                square[i] =
                    bits_of(rounded(load_part(TYPE_F32, source, columns - column), VECTOR_BITS));
            }
            transpose(square);
            for (int i = 0; i < LANES && column + i < columns; i++) {
                store_words(target + (column + i) * PRODUCT_PANEL, square[i]);
            }
        }
    }
}

// Rows past the last repeat it.
OPERATION void load_tile(enum type_id type, const struct product_task *task, int64_t first_row,
                         int64_t column, int64_t depth, tile_weights weights) {
    for (int row = 0; row < TILE_ROWS; row++) {
        const uint8_t *source = (const uint8_t *)task->weights + column * size_of(type) +
                                MIN(first_row + row, task->rows - 1) * task->row_bytes;
        int64_t k = 0;
        for (; k + LANES <= depth; k += LANES) {
            lane values = load_floats(type, source + k * size_of(type));
            *(lane *)&weights[row][k] = rounded_weights(type, values);
        }
        if (k < depth) {
            lane values = load_part(type, source + k * size_of(type), depth - k);
            *(lane *)&weights[row][k] = rounded_weights(type, values);
        }
    }
}

// For `width` lanes of vectors, one or two, from the lane `first` on.
OPERATION void add_products(int width, lane (*sums)[BLOCK_VECTORS / LANES], int64_t first,
                            tile_weights weights, const float *const vectors[2], int64_t depth) {
    lane tile[TILE_ROWS][2];
    UNROLL
    for (int at = 0; at < TILE_ROWS * width; at++) {
        tile[at / width][at % width] = sums[at / width][first + at % width];
    }
    for (int64_t k = 0; k < depth; k++) {
        lane low = *(const lane *)(vectors[0] + k * PRODUCT_PANEL);
        lane high = *(const lane *)(vectors[width - 1] + k * PRODUCT_PANEL);
        __builtin_prefetch(vectors[0] + (k + PREFETCH_COLUMNS) * PRODUCT_PANEL);
        __builtin_prefetch(vectors[width - 1] + (k + PREFETCH_COLUMNS) * PRODUCT_PANEL);
        UNROLL
        for (int row = 0; row < TILE_ROWS; row++) {
            tile[row][0] = multiply_add(low, weights[row][k], tile[row][0]);
            if (width == 2) {
                tile[row][1] = multiply_add(high, weights[row][k], tile[row][1]);
            }
        }
    }
    UNROLL
    for (int at = 0; at < TILE_ROWS * width; at++) {
        sums[at / width][first + at % width] = tile[at / width][at % width];
    }
}

static void add_tile(const struct product_task *task, int64_t first_row, int64_t column,
                     int64_t first_vector, lane (*sums)[BLOCK_VECTORS / LANES]) {
    _Alignas(64) tile_weights weights;
    int64_t depth = MIN(task->columns - column, (int64_t)DEPTH);
    // Spelling out the types gives each a loop of its own.
    if (task->weight_type->id == TYPE_BF16) {
        load_tile(TYPE_BF16, task, first_row, column, depth, weights);
    } else if (task->weight_type->id == TYPE_F16) {
        load_tile(TYPE_F16, task, first_row, column, depth, weights);
    } else {
        load_tile(TYPE_F32, task, first_row, column, depth, weights);
    }
    int64_t count = MIN(task->count - first_vector, (int64_t)BLOCK_VECTORS);
    const float *panels = task->panels + column * PRODUCT_PANEL;
    for (int64_t done = 0; done < count; done += 2 * LANES) {
        const float *vectors[2] = {panels + lane_start(first_vector + done, task->columns)};
        if (done + LANES < count) {
            vectors[1] = panels + lane_start(first_vector + done + LANES, task->columns);
            add_products(2, sums, done / LANES, weights, vectors, depth);
        } else {
            add_products(1, sums, done / LANES, weights, vectors, depth);
        }
    }
}

static void multiply_block(const struct product_task *task, int64_t first_row,
                           int64_t first_vector) {
    block_sums sums = {0};
    int64_t rows = MIN(task->rows - first_row, (int64_t)BLOCK_ROWS);
    for (int64_t column = 0; column < task->columns; column += DEPTH) {
        for (int64_t row = 0; row < rows; row += TILE_ROWS) {
            add_tile(task, first_row + row, column, first_vector, sums + row);
        }
    }
    for (int64_t vector = 0; vector < BLOCK_VECTORS && first_vector + vector < task->count;
         vector++) {
        float *results = task->results[first_vector + vector] + task->first_result + first_row;
        for (int64_t row = 0; row < rows; row++) {
            results[row] = ((const float *)sums[row])[vector];
        }
    }
}

static void multiply(const struct product_task *task) {
    for (int64_t vector = 0; vector < task->count; vector += BLOCK_VECTORS) {
        for (int64_t row = 0; row < task->rows; row += BLOCK_ROWS) {
            multiply_block(task, row, vector);
        }
    }
}

const struct cpu_products IN_THIS_SET(products) = {pack, multiply};
