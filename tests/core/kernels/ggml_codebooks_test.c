// Whatever libggml decodes from a codebook, ternary, binary or 4-bit float type comes back exactly.
#include <ggml.h>
#include <math.h>
#include <string.h>

#include "core/backends/cpu/cpu.h"
#include "tests/support/test_context.h"
#include "validate/kernel_samples.h"

// Enough random groups to hold each of IQ1's 2,048 entries.
enum {
    COLUMNS = 1024,
    ROWS = 160,
    COUNT = ROWS * COLUMNS
};

// Random bytes make a valid block, once the byte that holds its exponent is brought within range.
static const struct format {
    enum type_id id;
    int exponent_byte;
    uint8_t kept_bits;
    uint8_t added;
} formats[] = {
    {TYPE_IQ1_S, 1, 0x3F, 0},  {TYPE_IQ1_M, 55, 0x3F, 0},  {TYPE_IQ2_XXS, 1, 0x3F, 0},
    {TYPE_IQ2_XS, 1, 0x3F, 0}, {TYPE_IQ2_S, 1, 0x3F, 0},   {TYPE_IQ3_XXS, 1, 0x3F, 0},
    {TYPE_IQ3_S, 1, 0x3F, 0},  {TYPE_TQ1_0, 53, 0x3F, 0},  {TYPE_TQ2_0, 65, 0x3F, 0},
    {TYPE_Q1_0, 1, 0xBF, 0},   {TYPE_MXFP4, 0, 0x1F, 100}, {TYPE_NVFP4, 0, 0x7F, 0},
    {TYPE_Q2_0, 1, 0xBF, 0},
};

static float values[COUNT];
static float decoded[COUNT];
static uint8_t blocks[COUNT];

static void encode(const struct type *type, enum effort effort, const float *importance) {
    cpu_encode(&(struct encode_task){type_of(TYPE_F32), values, ROWS, COLUMNS, importance, effort,
                                     type, blocks});
}

static void decode_by_ggml(const struct type *type, float *target) {
    ggml_get_type_traits((enum ggml_type)type->id)->to_float(blocks, target, COUNT);
}

// A sub-block of one magnitude fits any level of a codebook, so its block need not come back.
static void clear_ambiguous_blocks(const struct type *type) {
    for (int first = 0; first < COUNT; first += 16) {
        int same = 1;
        while (same < 16 && fabsf(values[first + same]) == fabsf(values[first])) {
            same++;
        }
        if (same == 16) {
            memset(values + first - first % type->block_values, 0,
                   sizeof(float) * type->block_values);
        }
    }
}

static void draw_values_on_grid(const struct format *format) {
    const struct type *type = type_of(format->id);
    sample_bytes(format->id, type_bytes(type, COUNT), blocks);
    for (int i = 0; i < COUNT / type->block_values; i++) {
        uint8_t *block = blocks + (ptrdiff_t)i * type->block_bytes;
        block[format->exponent_byte] &= format->kept_bits;
        block[format->exponent_byte] += format->added;
        for (int at = 0; type->id == TYPE_TQ2_0 && at < 64; at++) {
            block[at] &= ~((block[at] >> 1) & 0x55); // code 3 is not ternary
        }
        for (int at = 0; type->id == TYPE_NVFP4 && at < 4; at++) {
            block[at] %= 0x78; // keeps a block's values within 2^20 of one another
        }
    }
    decode_by_ggml(type, values);
    if (strncmp(type->name, "IQ", 2) == 0) {
        clear_ambiguous_blocks(type);
    }
}

static void assert_values_come_back(const struct type *type) {
    float importance[COLUMNS];
    sample_importance(0, COLUMNS, importance);
    for (int i = 0; i < 2 * EFFORT_END; i++) {
        encode(type, i / 2, i % 2 == 0 ? importance : NULL);
        decode_by_ggml(type, decoded);
        int changed = 0;
        for (int at = 0; at < COUNT; at++) {
            changed += decoded[at] != values[at];
        }
        if (changed > 0) {
            fail_msg("%s changed %d values at effort %d", type->name, changed, i / 2);
        }
    }
}

static void test_decoded_blocks_come_back(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        draw_values_on_grid(&formats[i]);
        assert_values_come_back(type_of(formats[i].id));
    }
}

static double weighted_error(const struct type *type, enum effort effort, const float *importance) {
    encode(type, effort, importance);
    decode_by_ggml(type, decoded);
    double sum = 0.0;
    for (int at = 0; at < COUNT; at++) {
        double miss = (double)decoded[at] - values[at];
        sum += importance[at % COLUMNS] * miss * miss;
    }
    return sum;
}

// The best effort has 32-bit costs throughout.
static void assert_default_effort_is_near_the_best(enum type_id id, const float *importance) {
    double ratio = weighted_error(type_of(id), EFFORT_DEFAULT, importance) /
                   weighted_error(type_of(id), EFFORT_BEST, importance);
    if (!(ratio < 1.04)) {
        fail_msg("%s has %g times the best effort's error", type_of(id)->name, ratio);
    }
}

static void draw_even_values(float *importance) {
    uint64_t seed = 1;
    for (int at = 0; at < COUNT; at++) {
        values[at] = (float)(test_random(&seed) % 2001) / 1000.0F - 1.0F;
        importance[at % COLUMNS] = 1.0F;
    }
}

// A run of large values, too slight in weight to raise the scale, is far from every entry.
static void test_entries_are_found_where_16_bit_costs_saturate(void **state) {
    (void)state;
    static const enum type_id ids[] = {TYPE_IQ2_XXS, TYPE_IQ2_XS, TYPE_IQ2_S, TYPE_IQ3_XXS,
                                       TYPE_IQ3_S};
    float importance[COLUMNS];
    draw_even_values(importance);
    for (int at = 0; at < COUNT; at++) {
        if (at % 32 < 8) {
            values[at] = copysignf(1.2F, values[at]);
            importance[at % COLUMNS] = 0.05F;
        }
    }
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        assert_default_effort_is_near_the_best(ids[i], importance);
    }
}

// An outlier of little weight is left far above the last level.
static void test_entries_are_found_beside_a_value_beyond_16_bits(void **state) {
    (void)state;
    static const enum type_id ids[] = {TYPE_IQ2_XXS, TYPE_IQ2_XS, TYPE_IQ2_S};
    float importance[COLUMNS];
    draw_even_values(importance);
    for (int at = 0; at < COUNT; at += 32) {
        values[at] = 8.0F;
        importance[at % COLUMNS] = 1e-4F;
    }
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        assert_default_effort_is_near_the_best(ids[i], importance);
    }
}

// Block n uses the levels up to n % 8, under each scale in turn.
static void test_4_bit_floats_come_back_without_their_top_levels(void **state) {
    (void)state;
    static const float levels[] = {0.0F, 0.5F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F, 6.0F};
    static const enum type_id ids[] = {TYPE_MXFP4, TYPE_NVFP4};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        for (int at = 0; at < COUNT; at++) {
            int block = at / 64;
            int significand = ids[i] == TYPE_NVFP4 ? 1 + block / 8 % 14 : 1;
            float scale = ldexpf((float)significand, block / (8 * 14) % 15 - 9);
            values[at] = scale * levels[at % (1 + block % 8)] * (at % 3 == 0 ? -1.0F : 1.0F);
        }
        assert_values_come_back(type_of(ids[i]));
    }
}

static void test_ternary_and_binary_weights_give_ggmls_bytes(void **state) {
    (void)state;
    static const enum type_id ids[] = {TYPE_TQ1_0, TYPE_TQ2_0, TYPE_Q1_0, TYPE_Q2_0};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const struct type *type = type_of(ids[i]);
        sample_bytes(i, COUNT, blocks);
        for (int at = 0; at < COUNT; at++) {
            int sign = ids[i] == TYPE_Q1_0 ? blocks[at] % 2 * 2 - 1 : blocks[at] % 3 - 1;
            values[at] = 0.0371F * (float)sign;
        }
        ggml_get_type_traits((enum ggml_type)type->id)->from_float_ref(values, decoded, COUNT);
        for (int effort = 0; effort < EFFORT_END; effort++) {
            encode(type, effort, NULL);
            assert_memory_equal(blocks, decoded, type_bytes(type, COUNT));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_decoded_blocks_come_back),
        cmocka_unit_test(test_entries_are_found_where_16_bit_costs_saturate),
        cmocka_unit_test(test_entries_are_found_beside_a_value_beyond_16_bits),
        cmocka_unit_test(test_4_bit_floats_come_back_without_their_top_levels),
        cmocka_unit_test(test_ternary_and_binary_weights_give_ggmls_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
