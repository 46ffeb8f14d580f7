// The types that round each value alone, beside libggml's encoders.
#include <ggml.h>
#include <math.h>

#include "core/backends/device.h"
#include "tests/support/test_context.h"
#include "validate/kernel_samples.h"

enum {
    COLUMNS = 4 * SAMPLE_RUN_VALUES,
    ROWS = 2 * SAMPLE_KINDS,
    COUNT = ROWS * COLUMNS
};

static const enum type_id plain_types[] = {TYPE_Q4_0, TYPE_Q4_1, TYPE_Q5_0, TYPE_Q5_1};
static const enum type_id level_types[] = {TYPE_Q4_0,   TYPE_Q4_1,   TYPE_Q5_0, TYPE_Q5_1,
                                           TYPE_IQ4_NL, TYPE_IQ4_XS, TYPE_Q2_K, TYPE_Q3_K,
                                           TYPE_Q4_K,   TYPE_Q5_K,   TYPE_Q6_K};

static float values[COUNT];
static float decoded[COUNT];
static float importance[COLUMNS];
static _Alignas(float) uint8_t ours[COUNT];
static _Alignas(float) uint8_t theirs[COUNT];

static void encode_ours(const struct type *type, enum effort effort, const float *weights) {
    cpu_encode(&(struct encode_task){type_of(TYPE_F32), values, ROWS, COLUMNS, weights, effort,
                                     type, ours});
}

static void encode_theirs(const struct type *type, const float *weights) {
    ggml_quantize_chunk((enum ggml_type)type->id, values, theirs, 0, ROWS, COLUMNS, weights);
}

static void decode(const struct type *type, const void *blocks, float *target) {
    ggml_get_type_traits((enum ggml_type)type->id)->to_float(blocks, target, COUNT);
}

// Bell-shaped values, in columns of uneven importance.
static void draw_weights(uint64_t seed) {
    for (int first = 0; first < COUNT; first += SAMPLE_RUN_VALUES) {
        sample_values(test_random(&seed), 1.0F, SAMPLE_RUN_VALUES, values + first);
    }
    for (int i = 0; i < COLUMNS; i++) {
        importance[i] = ldexpf(1.0F, (int)(test_random(&seed) % 6));
    }
}

static double weighted_error(const struct type *type, const void *blocks) {
    decode(type, blocks, decoded);
    double error = 0.0;
    for (int i = 0; i < COUNT; i++) {
        double miss = (double)decoded[i] - values[i];
        error += importance[i % COLUMNS] * miss * miss;
    }
    return error;
}

// ggml's inverse step overflows on the very smallest blocks, so those become zeros of either sign.
static void test_the_quickest_effort_gives_ggmls_bytes(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(plain_types); i++) {
        const struct type *type = type_of(plain_types[i]);
        sample_values(i, type->largest_value, COUNT, values);
        for (int at = 0; at < COUNT; at++) {
            values[at] = fabsf(values[at]) < 1e-30F ? copysignf(0.0F, values[at]) : values[at];
        }
        encode_ours(type, EFFORT_QUICKEST, NULL);
        encode_theirs(type, NULL);
        assert_memory_equal(ours, theirs, type_bytes(type, COUNT));
    }
}

static void test_weighted_error_is_below_ggmls(void **state) {
    (void)state;
    draw_weights(1);
    for (size_t i = 0; i < COUNT_OF(level_types); i++) {
        const struct type *type = type_of(level_types[i]);
        encode_ours(type, EFFORT_DEFAULT, importance);
        encode_theirs(type, importance);
        if (!(weighted_error(type, ours) < weighted_error(type, theirs))) {
            fail_msg("%s has more error than ggml's", type->name);
        }
    }
}

static void test_what_ggml_encoded_comes_back_exactly(void **state) {
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(level_types); i++) {
        const struct type *type = type_of(level_types[i / 2]);
        draw_weights(i);
        encode_theirs(type, i % 2 == 0 ? importance : NULL);
        decode(type, theirs, values);
        encode_ours(type, EFFORT_DEFAULT, importance);
        decode(type, ours, decoded);
        if (first_different_value(values, decoded, COUNT) >= 0) {
            fail_msg("%s changed values on its grid", type->name);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_quickest_effort_gives_ggmls_bytes),
        cmocka_unit_test(test_weighted_error_is_below_ggmls),
        cmocka_unit_test(test_what_ggml_encoded_comes_back_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
