// Our kernels against libggml's. Arguments limit the tests to the types that they name.
#include <ggml.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "core/backends/cpu/cpu.h"
#include "tests/support/test_context.h"
#include "validate/kernel_samples.h"

enum {
    COLUMNS = 7 * SAMPLE_RUN_VALUES,
    ROWS = SAMPLE_KINDS,
    COUNT = ROWS * COLUMNS
};

static float values[COUNT];
static float ours[COUNT];
static float theirs[COUNT];

static void assert_decodes_as_ggml(const struct type *type, const void *blocks) {
    cpu_decode(&(struct decode_task){type, blocks, COUNT, ours});
    ggml_get_type_traits((enum ggml_type)type->id)->to_float(blocks, theirs, COUNT);
    int at = (int)first_different_value(ours, theirs, COUNT);
    if (at >= 0) {
        print_error("value %d of block %d is %a, not %a\n", at % type->block_values,
                    at / type->block_values, ours[at], theirs[at]);
    }
    assert_int_equal(at, -1);
}

static void encode(const struct type *type, enum effort effort, const float *importance,
                   void *blocks) {
    cpu_encode(&(struct encode_task){type_of(TYPE_F32), values, ROWS, COLUMNS, importance, effort,
                                     type, blocks});
}

static void check_layout(const struct type *type) {
    const struct ggml_type_traits *traits = ggml_get_type_traits((enum ggml_type)type->id);
    assert_int_equal(strcasecmp(traits->type_name, type->name), 0);
    assert_int_equal(traits->blck_size, type->block_values);
    assert_int_equal(traits->type_size, type->block_bytes);
    assert_true(type_has_kernel(type));
}

static void check_random_bytes(const struct type *type) {
    uint8_t *blocks = (uint8_t *)values;
    sample_bytes(type->id, type_bytes(type, COUNT), blocks);
    assert_decodes_as_ggml(type, blocks);
    for (int first = 0; type->kind == KIND_QUANTIZED && first < COUNT;
         first += type->block_values) {
        float largest =
            cpu_largest_magnitude(type_of(TYPE_F32), theirs + first, type->block_values);
        assert_int_equal(
            cpu_blocks_are_finite(type, blocks + type_bytes(type, first), type->block_values),
            isfinite(largest) != 0);
    }
}

static void check_our_encodings(const struct type *type) {
    static float blocks[COUNT];
    float importance[COLUMNS];
    sample_values(1, type->largest_value, COUNT, values);
    sample_importance(0, COLUMNS, importance);
    for (int i = 0; i < 2 * EFFORT_END; i++) {
        encode(type, i / 2, i % 2 == 0 ? importance : NULL, blocks);
        assert_decodes_as_ggml(type, blocks);
        assert_true(
            ggml_validate_row_data((enum ggml_type)type->id, blocks, type_bytes(type, COUNT)));
        assert_true(isfinite(cpu_largest_magnitude(type_of(TYPE_F32), theirs, COUNT)));
    }
}

static void test_decodes_as_ggml(void **state) {
    check_layout(*state);
    check_random_bytes(*state);
    check_our_encodings(*state);
}

// ggml's inverse scale overflows on the very smallest blocks, so those are left out.
static void test_plain_rounding_gives_ggmls_bytes(void **state) {
    (void)state;
    static const enum type_id plain_types[] = {TYPE_F16, TYPE_BF16, TYPE_Q8_0};
    for (size_t i = 0; i < COUNT_OF(plain_types); i++) {
        const struct type *type = type_of(plain_types[i]);
        sample_values(2, type->largest_value, COUNT, values);
        for (int at = 0; type->kind == KIND_QUANTIZED && at < COUNT; at++) {
            values[at] = fabsf(values[at]) < 1e-30F ? 0.0F : values[at];
        }
        encode(type, EFFORT_DEFAULT, NULL, ours);
        ggml_get_type_traits((enum ggml_type)type->id)->from_float_ref(values, theirs, COUNT);
        assert_memory_equal(ours, theirs, type_bytes(type, COUNT));
    }
}

// Every F16 that F8_E4M3 reaches, so every tie, in rows that are no whole runs.
static void test_8_bit_floats_round_as_ggml(void **state) {
    (void)state;
    enum {
        HALVES = 0x5F01 // from 0 to 448
    };
    static float halves[2 * HALVES];
    static uint8_t bytes[2][2 * HALVES];
    for (int i = 0; i < 2 * HALVES; i++) {
        halves[i] = ggml_fp16_to_fp32((ggml_fp16_t)(i / 2 | i % 2 << 15));
    }
    cpu_encode(&(struct encode_task){type_of(TYPE_F32), halves, 2, HALVES,
                                     .type = type_of(TYPE_F8_E4M3), .blocks = bytes[0]});
    ggml_get_type_traits((enum ggml_type)TYPE_F8_E4M3)
        ->from_float_ref(halves, bytes[1], 2 * HALVES);
    for (int i = 0; i < 2 * HALVES; i++) {
        assert_int_equal(bytes[0][i], bytes[1][i] == 0x80 ? 0 : bytes[1][i]);
    }
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[TYPE_ID_END] = {cmocka_unit_test(test_plain_rounding_gives_ggmls_bytes),
                                            cmocka_unit_test(test_8_bit_floats_round_as_ggml)};
    size_t count = 2;
    for (uint32_t id = TYPE_F16; id < TYPE_ID_END; id++) {
        const struct type *type = type_of(id);
        bool is_wanted = argc == 1 && type != NULL && type->kind != KIND_OPAQUE;
        for (int i = 1; type != NULL && i < argc; i++) {
            is_wanted |= type == type_named(argv[i]);
        }
        if (is_wanted) {
            tests[count++] = (struct CMUnitTest){type->name, test_decodes_as_ggml,
                                                 .initial_state = (void *)type};
        }
    }
    return _cmocka_run_group_tests("ggml", tests, count, NULL, NULL);
}
