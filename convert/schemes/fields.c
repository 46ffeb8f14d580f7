#include "convert/schemes/fields.h"

#include <string.h>

#include "convert/containers/dtype.h"

// Fields read from memory: `data` is the byte at `origin` of the array.
struct window {
    const uint8_t *data;
    int64_t origin;
};

static bool has_words(const struct fields *fields) {
    return fields->is_interleaved || fields->is_one_short || fields->has_word_offsets ||
           fields->order == FIELDS_AWQ;
}

bool fields_fit(struct fields *fields, int64_t rows, int64_t columns, int64_t slack_bits) {
    const struct dtype *dtype = array_dtype(fields->array);
    if (dtype == NULL || fields->bits < 1 || fields->bits > 8) {
        return false;
    }
    int64_t line_bits = (fields->packs_rows ? rows : columns) * fields->bits;
    fields->line_count = fields->packs_rows ? columns : rows;
    if (fields->order == FIELDS_QUARTERS) {
        line_bits = columns * 8;
        fields->line_count = divide_up(rows, 4);
    }
    const int64_t size = (int64_t)array_size(fields->array);
    fields->line_bytes = size / fields->line_count;
    const int64_t spare_bits = fields->line_bytes * 8 - line_bits;
    return size % fields->line_count == 0 && spare_bits >= 0 && spare_bits < slack_bits &&
           (!has_words(fields) || fields->line_bytes % 4 == 0);
}

// Where in the array the byte lies that holds a bit of a line.
static inline int64_t byte_of(const struct fields *fields, int64_t line, int64_t bit) {
    if (fields->is_interleaved) {
        return ((bit >> 5) * fields->line_count + line) * 4 + (bit >> 3 & 3);
    }
    return line * fields->line_bytes + (bit >> 3);
}

struct span fields_span(const struct fields *fields, struct box box) {
    int64_t bits = fields->bits;
    if (fields->packs_rows) {
        box = (struct box){box.column, box.columns, box.row, box.rows};
    } else if (fields->order == FIELDS_QUARTERS) {
        bits = 8;
        box.row %= fields->line_count;
        if (box.row + box.rows > fields->line_count) {
            box.row = 0;
            box.rows = fields->line_count;
        }
    }
    const int64_t within = has_words(fields) ? 31 : 7;
    const int64_t begin = byte_of(fields, box.row, box.column * bits & ~within);
    const int64_t last =
        byte_of(fields, box.row + box.rows - 1, ((box.column + box.columns) * bits - 1) | within);
    return (struct span){fields->array->bytes, fields->array->offset + (uint64_t)begin,
                         (uint64_t)(last + 1 - begin)};
}

static inline const uint8_t *at(struct window window, int64_t byte) {
    return window.data + (byte - window.origin);
}

// The constants of GPTQModel before version 7. They do not come to one in each field.
static uint64_t word_with_offset(const struct fields *fields, struct window window, int64_t line,
                                 int64_t word) {
    static const uint32_t offsets[] = {0x24924924, 0x92492492, 0x49249249};
    const uint8_t *data = at(window, byte_of(fields, line, word * 32));
    return (uint32_t)(load_little_endian(data, 4) + offsets[word % 3]);
}

static uint8_t read_field(const struct fields *fields, struct window window, int64_t line,
                          int64_t index) {
    const int bits = fields->bits;
    const uint32_t mask = (1U << bits) - 1;
    const int64_t bit = (fields->order == FIELDS_HIGH_FIRST ? index ^ 1 : index) * bits;
    if (fields->is_one_short && 32 % bits == 0) {
        const uint32_t word = load_little_endian(at(window, byte_of(fields, line, bit & ~31)), 4);
        return (word + UINT32_MAX / mask) >> (bit & 31) & mask;
    }
    if (fields->has_word_offsets) {
        const uint64_t words = word_with_offset(fields, window, line, bit / 32) |
                               word_with_offset(fields, window, line, (bit + bits - 1) / 32) << 32;
        return words >> (bit & 31) & mask;
    }
    uint32_t pair = *at(window, byte_of(fields, line, bit));
    if ((bit & 7) + bits > 8) {
        pair |= (uint32_t)*at(window, byte_of(fields, line, bit + 8)) << 8;
    }
    return ((pair >> (bit & 7)) + fields->is_one_short) & mask;
}

// Splits whole bytes of fields of 2, 4 or 8 bits.
static void split_bytes(const struct fields *fields, const uint8_t *restrict in, int64_t count,
                        uint8_t *restrict codes) {
    if (fields->bits == 8) {
        memcpy(codes, in, (size_t)count);
    } else if (fields->bits == 4) {
        const uint8_t swap = fields->order == FIELDS_HIGH_FIRST ? 15 : 0;
#pragma omp simd
        for (int64_t index = 0; index < count; index++) {
            const uint8_t low = in[index] & 15;
            const uint8_t high = in[index] >> 4;
            const uint8_t change = (low ^ high) & swap;
            codes[2 * index] = low ^ change;
            codes[2 * index + 1] = high ^ change;
        }
    } else {
#pragma omp simd
        for (int64_t index = 0; index < count; index++) {
            codes[4 * index] = in[index] & 3;
            codes[4 * index + 1] = in[index] >> 2 & 3;
            codes[4 * index + 2] = in[index] >> 4 & 3;
            codes[4 * index + 3] = in[index] >> 6;
        }
    }
}

// The fields [first, first + count) of a row whose words are consecutive.
static void unpack_line(const struct fields *fields, struct window window, int64_t line,
                        int64_t first, int64_t count, uint8_t *codes) {
    const int bits = fields->bits;
    const int per_byte = 8 / bits;
    const bool splits = bits == 2 || bits == 4 || bits == 8;
    for (int64_t done = 0; done < count;) {
        if (splits && (first + done) % per_byte == 0 && count - done >= per_byte) {
            const int64_t byte_count = (count - done) / per_byte;
            split_bytes(fields, at(window, byte_of(fields, line, (first + done) * bits)),
                        byte_count, codes + done);
            done += byte_count * per_byte;
        } else {
            codes[done] = read_field(fields, window, line, first + done);
            done++;
        }
    }
}

// The words of neighbouring rows share cache lines, so all of a tile's rows are gathered at once.
static void unpack_interleaved(const struct fields *fields, struct window window, struct box box,
                               uint8_t (*codes)[TILE_COLUMNS]) {
    // The padding also keeps the rows out of each other's cache sets.
    uint32_t words[TILE_ROWS][TILE_COLUMNS / 4 + 16];
    const int64_t first_word = box.column * fields->bits / 32;
    const int64_t count = divide_up((box.column + box.columns) * fields->bits, 32) - first_word;
    const int64_t stride = fields->line_count * 4;
    const uint8_t *in = at(window, byte_of(fields, box.row, first_word * 32));
    for (int64_t word = 0; word < count; word++) {
        __builtin_prefetch(in + MIN(word + 12, count - 1) * stride + 4 * (box.rows - 1));
        for (int64_t row = 0; row < box.rows; row++) {
            words[row][word] = load_little_endian(in + word * stride + 4 * row, 4);
        }
    }
    const struct fields gathered = {.bits = fields->bits};
    for (int64_t row = 0; row < box.rows; row++) {
        const struct window line = {(const uint8_t *)words[row], first_word * 4};
        unpack_line(&gathered, line, 0, box.column, box.columns, codes[row]);
    }
}

static void unpack_awq(const struct fields *fields, struct window window, struct box box,
                       uint8_t (*codes)[TILE_COLUMNS]) {
    uint32_t words[TILE_COLUMNS];
    for (int64_t row = box.row; row < box.row + box.rows; row++) {
        if (row == box.row || row % 8 == 0) {
            const uint8_t *in = at(window, byte_of(fields, box.column, row / 8 * 32));
            for (int64_t column = 0; column < box.columns; column++) {
                words[column] = load_little_endian(in + column * fields->line_bytes, 4);
            }
        }
        const int shift = (int)(row % 2 * 16 + row % 8 / 2 * 4);
        uint8_t *out = codes[row - box.row];
#pragma omp simd
        for (int64_t column = 0; column < box.columns; column++) {
            out[column] = words[column] >> shift & 15;
        }
    }
}

static void unpack_row(const struct fields *fields, struct window window, int64_t row,
                       struct box box, uint8_t *codes) {
    if (fields->order == FIELDS_QUARTERS) {
        const uint8_t *in = at(window, byte_of(fields, row % fields->line_count, box.column * 8));
        const int shift = (int)(row / fields->line_count * 2);
#pragma omp simd
        for (int64_t column = 0; column < box.columns; column++) {
            codes[column] = in[column] >> shift & 3;
        }
    } else if (fields->packs_rows) {
        for (int64_t column = 0; column < box.columns; column++) {
            codes[column] = read_field(fields, window, box.column + column, row);
        }
    } else {
        unpack_line(fields, window, row, box.column, box.columns, codes);
    }
}

void fields_unpack(const struct fields *fields, const struct fetched *fetched, struct box box,
                   uint8_t (*codes)[TILE_COLUMNS]) {
    const struct span span = fields_span(fields, box);
    const struct window window = {fetched_at(fetched, span.bytes, span.offset),
                                  (int64_t)(span.offset - fields->array->offset)};
    if (fields->order == FIELDS_AWQ) {
        unpack_awq(fields, window, box, codes);
    } else if (fields->is_interleaved && !fields->packs_rows) {
        unpack_interleaved(fields, window, box, codes);
    } else {
        for (int64_t row = 0; row < box.rows; row++) {
            unpack_row(fields, window, box.row + row, box, codes[row]);
        }
    }
    const uint8_t sign = (uint8_t)(1 << (fields->bits - 1));
    for (int64_t row = 0; fields->is_signed && row < box.rows; row++) {
#pragma omp simd
        for (int64_t column = 0; column < box.columns; column++) {
            codes[row][column] ^= sign;
        }
    }
}
