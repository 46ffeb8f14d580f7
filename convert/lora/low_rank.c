#include "convert/lora/low_rank.h"

#include <string.h>

#include "core/tensors/box.h"

// A tile of `right` is decoded once for SUM_ROWS rows. The terms of each value are added in the
// order of their rank, so that it does not depend on how the rows are cut.
#define SUM_ROWS 32
#define SUM_COLUMNS 512
#define SUM_RANKS 32
#define STRIP_VECTORS 8

typedef float floats4 __attribute__((vector_size(16)));
#define STRIP (STRIP_VECTORS * 4)

static int64_t height_of(const struct low_rank *sum) {
    return sum->base->shape[sum->base->rank - 2];
}

static int64_t width_of(const struct low_rank *sum) {
    return sum->base->shape[sum->base->rank - 1];
}

static void low_rank_needs(const struct stored *stored, int64_t first, int64_t count,
                           struct span_list *list) {
    const struct low_rank *sum = stored->details;
    const int64_t rank = low_rank_rank(sum);
    const struct box box = box_around(first, count, width_of(sum));
    const int64_t matrix = box.row / height_of(sum);
    const int64_t matrices = divide_up(box.row + box.rows, height_of(sum)) - matrix;
    const int64_t right_size = rank * width_of(sum);
    sum->base->encoding->needs(sum->base, first, count, list);
    sum->left->encoding->needs(sum->left, box.row * rank, box.rows * rank, list);
    sum->right->encoding->needs(sum->right, matrix * right_size, matrices * right_size, list);
}

// A strip's sums stay in registers over all ranks.
static void add_products(const float *left, float (*right)[SUM_COLUMNS], int64_t ranks,
                         int64_t columns, float *sums) {
    for (int64_t column = 0; column < columns; column += STRIP) {
        floats4 strip[STRIP_VECTORS];
        memcpy(strip, sums + column, sizeof strip);
        for (int64_t term = 0; term < ranks; term++) {
#pragma GCC unroll 8
            for (int index = 0; index < STRIP_VECTORS; index++) {
                floats4 factors;
                memcpy(&factors, &right[term][column + 4 * index], sizeof factors);
                strip[index] += left[term] * factors;
            }
        }
        memcpy(sums + column, strip, sizeof strip);
    }
}

static void multiply_tile(const struct low_rank *sum, const struct fetched *fetched,
                          struct box tile, float (*sums)[SUM_COLUMNS]) {
    const int64_t rank = low_rank_rank(sum);
    const int64_t width = width_of(sum);
    const int64_t corner = tile.row / height_of(sum) * rank * width + tile.column;
    const int64_t padding = divide_up(tile.columns, STRIP) * STRIP - tile.columns;
    _Alignas(64) float right[SUM_RANKS][SUM_COLUMNS];
    float left[SUM_RANKS];
    memset(sums, 0, (size_t)tile.rows * sizeof *sums);
    for (int64_t first = 0; first < rank; first += SUM_RANKS) {
        const int64_t ranks = MIN(rank - first, SUM_RANKS);
        for (int64_t term = 0; term < ranks; term++) {
            sum->right->encoding->decode(sum->right, fetched, corner + (first + term) * width,
                                         tile.columns, right[term]);
            memset(right[term] + tile.columns, 0, (size_t)padding * sizeof(float));
        }
        for (int64_t row = 0; row < tile.rows; row++) {
            sum->left->encoding->decode(sum->left, fetched, (tile.row + row) * rank + first, ranks,
                                        left);
            add_products(left, right, ranks, tile.columns, sums[row]);
        }
    }
}

// The run lies inside one matrix.
static void add_product(const struct low_rank *sum, const struct fetched *fetched, int64_t first,
                        int64_t count, float *values) {
    const int64_t width = width_of(sum);
    const float scale = sum->scale;
    struct tiling tiling = {first, first + count, width, SUM_ROWS, SUM_COLUMNS, {0}};
    _Alignas(64) float sums[SUM_ROWS][SUM_COLUMNS];
    for (struct box tile; tiling_next(&tiling, &tile);) {
        multiply_tile(sum, fetched, tile, sums);
        for (int64_t row = 0; row < tile.rows; row++) {
            float *out = values + ((tile.row + row) * width + tile.column - first);
#pragma omp simd
            for (int64_t column = 0; column < tile.columns; column++) {
                out[column] += scale * sums[row][column];
            }
        }
    }
}

static void low_rank_decode(const struct stored *stored, const struct fetched *fetched,
                            int64_t first, int64_t count, float *values) {
    const struct low_rank *sum = stored->details;
    const int64_t size = height_of(sum) * width_of(sum);
    sum->base->encoding->decode(sum->base, fetched, first, count, values);
    for (int64_t done = 0, run = 0; done < count; done += run) {
        run = MIN(count - done, size - (first + done) % size);
        add_product(sum, fetched, first + done, run, values + done);
    }
}

static const struct encoding low_rank_encoding = {
    .name = "low-rank sum",
    .needs = low_rank_needs,
    .decode = low_rank_decode,
};

bool low_rank_fits(const struct low_rank *sum) {
    const int rank = sum->base->rank;
    return rank >= 2 && sum->left->rank == rank && sum->right->rank == rank &&
           height_of(sum) == sum->left->shape[rank - 2] &&
           width_of(sum) == sum->right->shape[rank - 1] && low_rank_of(sum->base) == NULL;
}

struct stored *low_rank_new(struct arena *arena, struct low_rank sum) {
    struct stored *stored = arena_copy(arena, sum.base, sizeof *stored);
    stored->encoding = &low_rank_encoding;
    stored->type = NULL;
    stored->details = arena_copy(arena, &sum, sizeof sum);
    return stored;
}

const struct low_rank *low_rank_of(const struct stored *stored) {
    return stored->encoding == &low_rank_encoding ? stored->details : NULL;
}
