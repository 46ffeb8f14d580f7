// What every quantized type promises. Arguments limit the tests to the types that they name.
#include <math.h>
#include <string.h>

#include "core/backends/device.h"
#include "tests/support/test_context.h"
#include "validate/kernel_samples.h"

enum {
    COLUMNS = 3 * SAMPLE_RUN_VALUES,
    ROWS = SAMPLE_KINDS,
    COUNT = ROWS * COLUMNS
};

// Which values on a type's grid come back unchanged.
enum exactness {
    EXACT_NEVER,
    EXACT_OWN_BLOCKS, // what the encoder itself wrote
    EXACT_ANY_CODES,  // also with codes that it would not have used
};

// Errors are root mean squares, relative to the values'.
static const struct promise {
    double bell;     // on normally distributed values
    double constant; // on a block of one value
    enum exactness exact;
    bool ignores_importance;
    bool lacks_zero; // so beside an outlier, small values must grow
} promises[TYPE_ID_END] = {
    [TYPE_Q4_0] = {.bell = 0.082, .constant = 0.001, .exact = EXACT_ANY_CODES},
    [TYPE_Q4_1] = {.bell = 0.072, .constant = 0.001, .exact = EXACT_ANY_CODES},
    [TYPE_Q5_0] = {.bell = 0.041, .constant = 0.001, .exact = EXACT_ANY_CODES},
    [TYPE_Q5_1] = {.bell = 0.035, .constant = 0.001, .exact = EXACT_ANY_CODES},
    [TYPE_IQ4_NL] = {.bell = 0.075, .constant = 0.001, .exact = EXACT_ANY_CODES},
    [TYPE_IQ4_XS] = {.bell = 0.076, .constant = 0.01, .exact = EXACT_ANY_CODES},
    [TYPE_Q2_K] = {.bell = 0.27, .constant = 0.002, .exact = EXACT_ANY_CODES},
    [TYPE_Q3_K] = {.bell = 0.147, .constant = 0.002, .exact = EXACT_ANY_CODES},
    [TYPE_Q4_K] = {.bell = 0.071, .constant = 0.002, .exact = EXACT_ANY_CODES},
    [TYPE_Q5_K] = {.bell = 0.036, .constant = 0.01, .exact = EXACT_ANY_CODES},
    [TYPE_Q6_K] = {.bell = 0.017, .constant = 0.01, .exact = EXACT_ANY_CODES},
    [TYPE_Q8_0] = {.bell = 0.0055,
                   .constant = 0.001,
                   .exact = EXACT_OWN_BLOCKS,
                   .ignores_importance = true},
    [TYPE_IQ1_S] = {.bell = 0.46, .constant = 0.002, .exact = EXACT_OWN_BLOCKS},
    [TYPE_IQ1_M] = {.bell = 0.435, .constant = 0.002, .exact = EXACT_OWN_BLOCKS},
    [TYPE_IQ2_XXS] = {.bell = 0.34,
                      .constant = 0.002,
                      .exact = EXACT_OWN_BLOCKS,
                      .lacks_zero = true},
    [TYPE_IQ2_XS] = {.bell = 0.295,
                     .constant = 0.002,
                     .exact = EXACT_OWN_BLOCKS,
                     .lacks_zero = true},
    [TYPE_IQ2_S] = {.bell = 0.25, .constant = 0.002, .exact = EXACT_OWN_BLOCKS, .lacks_zero = true},
    [TYPE_IQ3_XXS] = {.bell = 0.19, .constant = 0.002, .exact = EXACT_OWN_BLOCKS},
    [TYPE_IQ3_S] = {.bell = 0.14, .constant = 0.002, .exact = EXACT_OWN_BLOCKS},
    [TYPE_TQ1_0] = {.bell = 0.46, .constant = 0.001, .exact = EXACT_OWN_BLOCKS},
    [TYPE_TQ2_0] = {.bell = 0.46, .constant = 0.001, .exact = EXACT_OWN_BLOCKS},
    [TYPE_Q1_0] = {.bell = 0.63, .constant = 0.001, .exact = EXACT_OWN_BLOCKS, .lacks_zero = true},
    [TYPE_Q2_0] = {.bell = 0.39, .constant = 0.001, .exact = EXACT_OWN_BLOCKS},
    [TYPE_F8_E4M3] = {.bell = 0.04,
                      .constant = 0.07,
                      .exact = EXACT_OWN_BLOCKS,
                      .ignores_importance = true},
    [TYPE_MXFP4] = {.bell = 0.117, .constant = 0.07, .exact = EXACT_OWN_BLOCKS},
    [TYPE_NVFP4] = {.bell = 0.094, .constant = 0.07, .exact = EXACT_OWN_BLOCKS},
};

static float values[COUNT];
static float decoded[COUNT];
static float importance[COLUMNS];
static uint8_t blocks[2 * COUNT];

static void round_trip(const struct type *type, enum effort effort, const float *weights) {
    cpu_encode(&(struct encode_task){type_of(TYPE_F32), values, ROWS, COLUMNS, weights, effort,
                                     type, blocks});
    cpu_decode(&(struct decode_task){type, blocks, COUNT, decoded});
}

static void draw_bells(uint64_t seed, float size) {
    for (int i = 0; i < COUNT; i++) {
        uint64_t bits = test_random(&seed);
        float sum = -4 * 255.0F;
        for (int byte = 0; byte < 8; byte++) {
            sum += (float)((bits >> (8 * byte)) & 0xFF);
        }
        values[i] = sum * size / 209.0F;
    }
    for (int i = 0; i < COLUMNS; i++) {
        importance[i] = ldexpf(1.0F, (int)(test_random(&seed) % 8));
    }
}

// Leaves out any error below `floor`. NaN if a decoded value is.
static double relative_error(int first, int count, const float *weights, double floor) {
    double error = 0.0;
    double size = 1e-200;
    for (int i = first; i < first + count; i++) {
        double weight = weights == NULL ? 1.0 : weights[i % COLUMNS];
        double miss = fabs((double)decoded[i] - values[i]);
        error += miss < floor ? 0.0 : weight * miss * miss;
        size += weight * values[i] * values[i];
    }
    return sqrt(error / size);
}

static double whole_error(const float *weights) {
    return relative_error(0, COUNT, weights, 0.0);
}

static void assert_at_most(const char *what, double value, double limit) {
    if (!(value <= limit)) {
        print_error("%s is %g, above %g\n", what, value, limit);
    }
    assert_true(value <= limit);
}

static void check_error_is_within_the_bound(const struct type *type) {
    static const float sizes[] = {0.02F, 1.0F, 300.0F};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        draw_bells(i, fminf(sizes[i], type->largest_value / 5));
        round_trip(type, EFFORT_DEFAULT, NULL);
        assert_at_most("the error", whole_error(NULL), promises[type->id].bell);
    }
}

static void check_effort_and_importance_lower_the_error(const struct type *type) {
    draw_bells(3, 0.05F);
    round_trip(type, EFFORT_DEFAULT, NULL);
    double without_importance = whole_error(importance);
    double errors[EFFORT_END];
    for (int effort = 0; effort < EFFORT_END; effort++) {
        round_trip(type, effort, importance);
        errors[effort] = whole_error(importance);
    }
    assert_at_most("the quickest error", errors[EFFORT_QUICKEST], 2.0 * errors[EFFORT_DEFAULT]);
    assert_at_most("the default error", errors[EFFORT_DEFAULT], errors[EFFORT_QUICKEST]);
    assert_at_most("the best error", errors[EFFORT_BEST], errors[EFFORT_DEFAULT]);
    double ratio = promises[type->id].ignores_importance ? 1.0 : 0.99;
    assert_at_most("the weighted error", errors[EFFORT_DEFAULT], ratio * without_importance);
}

static void check_importance_may_have_any_scale(const struct type *type) {
    static const float factors[] = {0x1p-90F, 0x1p90F, 0.0F};
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        draw_bells(4, 0.05F);
        round_trip(type, EFFORT_DEFAULT, importance);
        double unscaled = whole_error(NULL);
        for (int column = 0; column < COLUMNS; column++) {
            importance[column] *= factors[i];
        }
        round_trip(type, EFFORT_DEFAULT, importance);
        if (factors[i] > 0.0F) {
            assert_true(whole_error(NULL) == unscaled);
        } else {
            assert_at_most("the error", whole_error(NULL), promises[type->id].bell);
        }
    }
}

// Decoding to zeros would give 1.
static double worst_error(const struct type *type) {
    return promises[type->id].lacks_zero ? 1.5 : 1.01;
}

// Zero, denormal, tiny, huge, lopsided and sparse blocks.
static void check_hard_blocks_stay_near(const struct type *type) {
    sample_values(5, type->largest_value, COUNT, values);
    sample_importance(0, COLUMNS, importance);
    for (int i = 0; i < 2 * EFFORT_END; i++) {
        bool is_weighted = i % 2 == 1;
        round_trip(type, i / 2, is_weighted ? importance : NULL);
        assert_true(isfinite(cpu_largest_magnitude(type_of(TYPE_F32), decoded, COUNT)));
        for (int first = 0; !is_weighted && first < COUNT; first += SAMPLE_RUN_VALUES) {
            assert_at_most("a hard error", relative_error(first, SAMPLE_RUN_VALUES, NULL, 1e-6),
                           worst_error(type));
        }
    }
}

static void check_zeros_constants_and_outliers(const struct type *type) {
    static const float sizes[] = {0.0F, 1e-11F, 0.37F, -0.37F, 0.011F, -2000.0F};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (int at = 0; at < COUNT; at++) {
            values[at] = fmaxf(sizes[i], -type->largest_value);
        }
        round_trip(type, EFFORT_DEFAULT, NULL);
        double error = relative_error(0, COUNT, NULL, sizes[i] == 0.0F ? 0.0 : 2e-11);
        assert_at_most("a constant's error", error, promises[type->id].constant);
    }
    draw_bells(6, 0.001F);
    for (int row = 0; row < ROWS; row++) {
        values[row * COLUMNS + 37 * row] = row % 2 == 0 ? 50.0F : -50.0F;
    }
    round_trip(type, EFFORT_DEFAULT, NULL);
    bool keeps_outliers = promises[type->id].exact == EXACT_ANY_CODES;
    assert_at_most("an outlier's error", whole_error(NULL),
                   keeps_outliers ? 0.05 : worst_error(type));
}

// Replaces the greatest and least of 16 values by another of them, so those codes go unused.
static void drop_extreme_codes(float *run) {
    float least = run[0];
    float greatest = run[0];
    for (int i = 0; i < 16; i++) {
        least = fminf(least, run[i]);
        greatest = fmaxf(greatest, run[i]);
    }
    float inner = least;
    for (int i = 0; i < 16; i++) {
        inner = run[i] > least && run[i] < greatest ? run[i] : inner;
    }
    for (int i = 0; i < 16; i++) {
        run[i] = run[i] == least || run[i] == greatest ? inner : run[i];
    }
}

static void check_values_on_the_grid_come_back(const struct type *type) {
    enum exactness exactness = promises[type->id].exact;
    int rounds = exactness == EXACT_NEVER ? 0 : exactness == EXACT_OWN_BLOCKS ? 2 : 4;
    draw_bells(7, 0.05F);
    round_trip(type, EFFORT_DEFAULT, importance);
    for (int round = 0; round < rounds; round++) {
        memcpy(values, decoded, sizeof values);
        // Groups of four levels would soon be left with one.
        for (int first = 0; round >= 2 && type->id != TYPE_Q2_K && first < COUNT; first += 16) {
            drop_extreme_codes(values + first);
        }
        round_trip(type, EFFORT_DEFAULT, round % 2 == 0 ? NULL : importance);
        assert_int_equal(first_different_value(values, decoded, COUNT), -1);
    }
}

// Any number of rows, from and to any address, gives the same bytes and touches no others.
static void check_rows_are_independent(const struct type *type) {
    static uint8_t part[sizeof blocks + 2];
    draw_bells(8, 0.05F);
    int columns = type->block_values;
    struct encode_task task = {type_of(TYPE_F32), values,         40,   columns,
                               importance + 1,    EFFORT_DEFAULT, type, blocks};
    cpu_encode(&task);
    cpu_decode(&(struct decode_task){type, blocks, 40 * columns, decoded});
    for (int rows = 1; rows <= 33; rows += rows < 18 ? 1 : 15) {
        int skipped = rows % 7;
        size_t size = type_bytes(type, rows * columns);
        memset(part, 0xA5, size + 2);
        task.source = values + skipped * columns;
        task.rows = rows;
        task.blocks = part + 1;
        cpu_encode(&task);
        assert_memory_equal(part + 1, blocks + skipped * type->block_bytes, size);
        assert_true(part[0] == 0xA5 && part[size + 1] == 0xA5);

        float again[33 * SAMPLE_RUN_VALUES + 2];
        again[rows * columns + 1] = 7.0F;
        cpu_decode(&(struct decode_task){type, part + 1, rows * columns, again + 1});
        assert_memory_equal(again + 1, decoded + skipped * columns, sizeof(float) * rows * columns);
        assert_true(again[rows * columns + 1] == 7.0F);
    }
}

static void test_type_keeps_its_promises(void **state) {
    check_error_is_within_the_bound(*state);
    check_effort_and_importance_lower_the_error(*state);
    check_importance_may_have_any_scale(*state);
    check_hard_blocks_stay_near(*state);
    check_zeros_constants_and_outliers(*state);
    check_values_on_the_grid_come_back(*state);
    check_rows_are_independent(*state);
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[TYPE_ID_END];
    size_t count = 0;
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        const struct type *type = type_of(id);
        bool is_wanted = argc == 1;
        for (int i = 1; i < argc; i++) {
            is_wanted |= type == type_named(argv[i]);
        }
        if (is_wanted && type != NULL && type->kind == KIND_QUANTIZED) {
            tests[count++] = (struct CMUnitTest){type->name, test_type_keeps_its_promises,
                                                 .initial_state = (void *)type};
        }
    }
    return _cmocka_run_group_tests("types", tests, count, NULL, NULL);
}
