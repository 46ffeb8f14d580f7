//     Q4_0    f16 scale, 16 bytes that hold the values j and j + 16, each plus 8
//     Q5_0    f16 scale, 32 fifth bits, 16 bytes as in Q4_0; each value plus 16
//     Q8_0    f16 scale, 32 signed bytes
//     MXFP4   E8M0 scale, 16 bytes as in Q4_0
//     NVFP4   four unsigned E4M3 scales, four runs of 8 bytes that hold the values j and j + 8
#include "convert/schemes/repack.h"

#include <math.h>
#include <string.h>

#include "convert/containers/dtype.h"
#include "core/backends/device.h"

#define INTEGER_BLOCK 32
#define NVFP4_GROUP 16
#define SCAN_VALUES (1 << 18)

// Smallest first. Each holds the integers [-reach, reach) times a scale.
static const struct {
    enum type_id id;
    int reach;
} integer_types[] = {{TYPE_Q4_0, 8}, {TYPE_Q5_0, 16}, {TYPE_Q8_0, 128}};

// Whether scales are fit to be a type's own.
typedef bool scale_test(const float *scales, int64_t count);

static bool are_halves(const float *scales, int64_t count) {
    for (int64_t index = 0; index < count; index++) {
        // An F16 number has 11 significant bits, none of them below 2^-24.
        const float steps = fabsf(scales[index]) * 0x1p24F;
        uint32_t bits;
        memcpy(&bits, &steps, sizeof bits);
        if (!(steps <= 65504 * 0x1p24F) || (bits & 0x1FFF) != 0 || (float)(int64_t)steps != steps) {
            return false;
        }
    }
    return true;
}

static bool are_not_negative(const float *scales, int64_t count) {
    for (int64_t index = 0; index < count; index++) {
        if (!(scales[index] >= 0)) {
            return false;
        }
    }
    return true;
}

static bool test_scales(struct context *context, const struct stored *scales, scale_test *test,
                        bool *passes) {
    struct arena *scratch = arena_create_scratch(context->arena);
    const int64_t count = stored_count(scales);
    float *values = arena_new(scratch, float, MIN(count, SCAN_VALUES));
    bool is_read = true;
    *passes = true;
    for (int64_t first = 0; *passes && first < count; first += SCAN_VALUES) {
        const int64_t run = MIN(count - first, SCAN_VALUES);
        is_read = stored_read(scales, first, run, values, context->error);
        *passes = is_read && test(values, run);
    }
    arena_destroy(scratch);
    return is_read;
}

static bool find_zero_range(struct context *context, struct packed *packed) {
    const struct fields *fields = &packed->zero_fields;
    const int64_t count = stored_count(packed->scales);
    const struct span span =
        fields_span(fields, (struct box){0, count / packed->groups, 0, packed->groups});
    if (span.size > WHOLE_FILE_LIMIT) {
        return fail(context->error, FAULT_INPUT, "tensor %s is larger than the limit of %s",
                    fields->array->name, size_text(WHOLE_FILE_LIMIT).text);
    }
    struct arena *scratch = arena_create_scratch(context->arena);
    uint8_t *data = arena_new(scratch, uint8_t, span.size);
    const struct fetched fetched = {&span, (const uint8_t *const *)&data, 1};
    const bool is_read = bytes_read(span.bytes, span.offset, span.size, data, context->error);
    struct tiling tiling = {0, count, packed->groups, 1, TILE_COLUMNS, {0}};
    uint8_t zeros[1][TILE_COLUMNS];
    int lowest = UINT8_MAX;
    int highest = 0;
    for (struct box tile; is_read && tiling_next(&tiling, &tile);) {
        fields_unpack(fields, &fetched, tile, zeros);
        for (int64_t column = 0; column < tile.columns; column++) {
            lowest = MIN(lowest, zeros[0][column]);
            highest = MAX(highest, zeros[0][column]);
        }
    }
    packed->lowest_zero = lowest;
    packed->highest_zero = highest;
    arena_destroy(scratch);
    return is_read;
}

static const struct type *integer_type(const struct packed *packed) {
    const int lowest = -packed->zero - packed->highest_zero;
    const int highest = (1 << packed->codes.bits) - 1 - packed->zero - packed->lowest_zero;
    for (size_t row = 0; row < COUNT_OF(integer_types); row++) {
        if (lowest >= -integer_types[row].reach && highest < integer_types[row].reach) {
            return type_of(integer_types[row].id);
        }
    }
    return NULL;
}

// The type that has the same codes and groups, whatever the scales' values.
static const struct type *candidate_type(const struct packed *packed) {
    if (packed->elements != NULL || packed->group_of_column != NULL ||
        packed->zero_values != NULL || packed->factor != 1 || packed->shift != 0) {
        return NULL;
    }
    if (packed->table == e2m1_values) {
        if (packed->group_columns == NVFP4_GROUP && array_is(packed->scales, DTYPE_E4M3)) {
            return type_of(TYPE_NVFP4);
        }
        return packed->group_columns == 32 && array_is(packed->scales, DTYPE_E8M0)
                   ? type_of(TYPE_MXFP4)
                   : NULL;
    }
    return packed->table == NULL && packed->group_columns % INTEGER_BLOCK == 0
               ? integer_type(packed)
               : NULL;
}

bool repack_choose_type(struct context *context, struct packed *packed, int64_t width,
                        const struct type **type) {
    *type = NULL;
    if (packed->zero_fields.array != NULL && !find_zero_range(context, packed)) {
        return false;
    }
    const struct type *candidate = candidate_type(packed);
    if (candidate == NULL || width % candidate->block_values != 0) {
        return true;
    }
    bool is_exact = candidate->id == TYPE_MXFP4 || array_is(packed->scales, DTYPE_F16);
    scale_test *test = candidate->id == TYPE_NVFP4 ? are_not_negative : are_halves;
    if (!is_exact && !test_scales(context, packed->scales, test, &is_exact)) {
        return false;
    }
    *type = is_exact ? candidate : NULL;
    return true;
}

// Byte j gets the low four bits of the codes j and j + `count`, each plus `bias`.
static inline void pack_halves(const uint8_t *restrict codes, uint8_t bias, int count,
                               uint8_t *restrict out) {
#pragma omp simd
    for (int index = 0; index < count; index++) {
        out[index] = ((codes[index] + bias) & 15) | (uint8_t)((codes[index + count] + bias) << 4);
    }
}

static inline void pack_fifth_bits(const uint8_t *codes, uint8_t bias, uint8_t *out) {
    const uint64_t ones = 0x0101010101010101;
    for (int byte = 0; byte < 4; byte++) {
        const uint64_t eight = load_little_endian(codes + 8 * byte, 8) + (bias & 31) * ones;
        // The product gathers the lowest bit of each byte in the top one.
        out[byte] = (eight >> 4 & ones) * 0x0102040810204080 >> 56;
    }
}

static inline void pack_integers(enum type_id id, const uint8_t *restrict codes, int zero,
                                 uint8_t *restrict out) {
    if (id == TYPE_Q4_0) {
        pack_halves(codes, (uint8_t)(8 - zero), 16, out);
    } else if (id == TYPE_Q5_0) {
        pack_fifth_bits(codes, (uint8_t)(16 - zero), out);
        pack_halves(codes, (uint8_t)(16 - zero), 16, out + 4);
    } else {
#pragma omp simd
        for (int index = 0; index < INTEGER_BLOCK; index++) {
            out[index] = (uint8_t)(codes[index] - zero);
        }
    }
}

static void repack_integer_row(const struct stored *stored, const struct fetched *fetched,
                               struct box row, const uint8_t *codes, uint8_t *out) {
    const struct packed *packed = stored->details;
    const struct type type = *stored->type;
    struct row_groups groups;
    uint16_t halves[TILE_COLUMNS / INTEGER_BLOCK];
    packed_row_groups(packed, fetched, row, row.row, &groups);
    cpu_encode(&(struct encode_task){.source_type = type_of(TYPE_F32),
                                     .source = groups.scales,
                                     .rows = 1,
                                     .columns = groups.count,
                                     .type = type_of(TYPE_F16),
                                     .blocks = halves});
    for (int64_t index = 0, column = 0; index < groups.count; index++) {
        const int64_t end =
            MIN((groups.first + index + 1) * packed->group_columns - row.column, row.columns);
        const int zero = (int)groups.zeros[index];
        for (; column < end; column += INTEGER_BLOCK, out += type.block_bytes) {
            memcpy(out, &halves[index], sizeof *halves);
            pack_integers(type.id, codes + column, zero, out + sizeof *halves);
        }
    }
}

static void repack_fp4_row(const struct stored *stored, const struct fetched *fetched,
                           struct box row, const uint8_t *codes, uint8_t *out) {
    const struct packed *packed = stored->details;
    const int64_t first = row.row * packed->groups + row.column / packed->group_columns;
    const uint8_t *scales =
        fetched_at(fetched, packed->scales->bytes, packed->scales->offset + (uint64_t)first);
    for (const uint8_t *end = codes + row.columns; codes < end;) {
        if (stored->type->id == TYPE_MXFP4) {
            out[0] = *scales++;
            pack_halves(codes, 0, 16, out + 1);
        } else {
            for (int group = 0; group < 4; group++) {
                out[group] = *scales++ & 0x7F;
                pack_halves(codes + group * NVFP4_GROUP, 0, 8, out + 4 + group * 8);
            }
        }
        codes += stored->type->block_values;
        out += stored->type->block_bytes;
    }
}

void repack_blocks(const struct stored *stored, const struct fetched *fetched, int64_t first,
                   int64_t count, void *blocks) {
    const struct packed *packed = stored->details;
    struct tiling tiling = {first, first + count, packed->columns, TILE_ROWS, TILE_COLUMNS, {0}};
    uint8_t codes[TILE_ROWS][TILE_COLUMNS];
    for (struct box tile; tiling_next(&tiling, &tile);) {
        fields_unpack(&packed->codes, fetched, tile, codes);
        for (int64_t index = 0; index < tile.rows; index++) {
            const struct box row = {tile.row + index, 1, tile.column, tile.columns};
            const int64_t done = row.row * packed->columns + row.column - first;
            uint8_t *out = (uint8_t *)blocks + type_bytes(stored->type, done);
            if (packed->table == NULL) {
                repack_integer_row(stored, fetched, row, codes[index], out);
            } else {
                repack_fp4_row(stored, fetched, row, codes[index], out);
            }
        }
    }
}
