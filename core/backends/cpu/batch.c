#include "core/backends/cpu/batch.h"

#include "core/backends/cpu/moves.h"

#define LANE_BYTES ((int)sizeof(lane))
#define LARGEST_BLOCK_BYTES 256

// Turns one lane's width of words, `offset` bytes into each block, into lanes.
OPERATION void load_tile(ilane tile[LANES], const uint8_t *source, int stride, int offset) {
    UNROLL
    for (int row = 0; row < LANES; row++) {
        tile[row] = load_words(source + row * stride + offset);
    }
    transpose(tile);
}

OPERATION void keep_values(lane *values, const ilane tile[LANES]) {
    UNROLL
    for (int i = 0; i < LANES; i++) {
        values[i] = from_bits(tile[i]);
    }
}

static void load_f32(lane *values, const uint8_t *source, int block_values) {
    for (int first = 0; first < block_values; first += LANES) {
        ilane tile[LANES];
        load_tile(tile, source, 4 * block_values, 4 * first);
        keep_values(values + first, tile);
    }
}

// Transposes pairs, which halves the shuffles.
static void load_bf16(lane *values, const uint8_t *source, int block_values) {
    for (int first = 0; first < block_values; first += 2 * LANES) {
        ilane pairs[LANES];
        load_tile(pairs, source, 2 * block_values, 2 * first);
        UNROLL
        for (int i = 0; i < LANES; i++) {
            values[first + 2 * i] = from_bits(pairs[i] << 16);
            values[first + 2 * i + 1] = from_bits(pairs[i] & ~0xFFFF);
        }
    }
}

static void load_f16(lane *values, const uint8_t *source, int block_values) {
    for (int first = 0; first < block_values; first += LANES) {
        ilane tile[LANES];
        UNROLL
        for (int row = 0; row < LANES; row++) {
            tile[row] =
                bits_of(widen_halves(load_shorts(source + 2 * (row * block_values + first))));
        }
        transpose(tile);
        keep_values(values + first, tile);
    }
}

// Copies the last few blocks of a buffer to where a whole batch can be read.
static void fill_batch(uint8_t *batch, const uint8_t *source, int block_bytes, int64_t count) {
    for (int row = 0; row < LANES; row++) {
        int64_t from = row < count ? row : count - 1;
        memcpy(batch + row * block_bytes, source + from * block_bytes, block_bytes);
    }
}

void batch_load_values(lane *values, enum type_id type, const void *source, int block_values,
                       int count) {
    uint8_t filled[LANES * 256 * sizeof(float)];
    if (count < LANES) {
        fill_batch(filled, source, block_values * (type == TYPE_F32 ? 4 : 2), count);
        source = filled;
    }
    if (type == TYPE_BF16) {
        load_bf16(values, source, block_values);
    } else if (type == TYPE_F16) {
        load_f16(values, source, block_values);
    } else {
        load_f32(values, source, block_values);
    }
}

void batch_load_importance(lane *weights, const struct encode_task *task, int64_t first_block) {
    int block_values = task->type->block_values;
    const float *starts[LANES];
    int64_t column = first_block * block_values % task->columns;
    for (int row = 0; row < LANES; row++) {
        starts[row] = task->importance + column;
        column = column + block_values == task->columns ? 0 : column + block_values;
    }
    for (int first = 0; first < block_values; first += LANES) {
        ilane tile[LANES];
        UNROLL
        for (int row = 0; row < LANES; row++) {
            tile[row] = load_words(starts[row] + first);
        }
        transpose(tile);
        keep_values(weights + first, tile);
    }
}

void batch_store_values(float *target, const lane *values, int block_values, int count) {
    for (int first = 0; first < block_values; first += LANES) {
        ilane tile[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++) {
            tile[i] = bits_of(values[first + i]);
        }
        transpose(tile);
        UNROLL
        for (int row = 0; row < LANES; row++) {
            if (row < count) {
                store_words(target + row * block_values + first, tile[row]);
            }
        }
    }
}

// Blocks move a lane's width at a time, which reaches past the batch's end.
static bool has_room(int block_bytes, int64_t left) {
    return (left - LANES) * block_bytes >= LANE_BYTES;
}

void batch_load_blocks(ilane *words, const uint8_t *source, int block_bytes, int64_t left) {
    uint8_t filled[LANES * LARGEST_BLOCK_BYTES + LANE_BYTES];
    if (!has_room(block_bytes, left)) {
        fill_batch(filled, source, block_bytes, left);
        memset(filled + LANES * block_bytes, 0, LANE_BYTES);
        source = filled;
    }
    for (int offset = 0; offset < block_bytes; offset += LANE_BYTES) {
        ilane tile[LANES];
        load_tile(tile, source, block_bytes, offset);
        UNROLL
        for (int i = 0; i < LANES; i++) {
            if (offset + 4 * i < block_bytes) {
                words[offset / 4 + i] = tile[i];
            }
        }
    }
}

// The blocks' ends go first, so that what they spill into the next block is overwritten.
static void store_whole_batch(uint8_t *target, const ilane *words, int block_bytes) {
    for (int offset = (block_bytes - 1) / LANE_BYTES * LANE_BYTES; offset >= 0;
         offset -= LANE_BYTES) {
        ilane tile[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++) {
            tile[i] = offset + 4 * i < block_bytes ? words[offset / 4 + i] : isplat(0);
        }
        transpose(tile);
        UNROLL
        for (int row = 0; row < LANES; row++) {
            store_words(target + row * block_bytes + offset, tile[row]);
        }
    }
}

void batch_store_blocks(uint8_t *target, const ilane *words, int block_bytes, int64_t left) {
    if (has_room(block_bytes, left)) {
        uint8_t *next = target + LANES * block_bytes;
        ilane spilt_on = load_words(next);
        store_whole_batch(target, words, block_bytes);
        store_words(next, spilt_on);
        return;
    }
    uint8_t spare[LANES * LARGEST_BLOCK_BYTES + LANE_BYTES];
    store_whole_batch(spare, words, block_bytes);
    memcpy(target, spare, (left < LANES ? left : LANES) * block_bytes);
}
