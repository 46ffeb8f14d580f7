// Pins the bytes of every encoder. A resumed run mixes rows from two processes, so an encoder that
// changes must raise INGOT_RESULT_REVISION.
#include <inttypes.h>
#include <xxhash.h>

#include "core/backends/device.h"
#include "core/version.h"
#include "tests/support/test_context.h"

enum {
    COLUMNS = 512,
    ROWS = 48,
    COUNT = ROWS * COLUMNS
};

// Rows are only ever added: the last one for a type stands.
static const struct golden {
    enum type_id type;
    int since_revision;
    uint64_t hash;
} goldens[] = {
    {TYPE_F32, 1, 0x6a8d91cdd1094d22},     {TYPE_F16, 1, 0x5caf71c8aba1811a},
    {TYPE_Q4_0, 1, 0xf72313be7d439c86},    {TYPE_Q4_1, 1, 0x25ab01988a5e6a0c},
    {TYPE_Q5_0, 1, 0xea4282455d79fdc4},    {TYPE_Q5_1, 1, 0xa2a3334401f87663},
    {TYPE_Q8_0, 1, 0x4e521fe1385f935e},    {TYPE_Q2_K, 1, 0xa6cc34d6042647fc},
    {TYPE_Q3_K, 1, 0x112dea2a0040b6fc},    {TYPE_Q4_K, 1, 0x4203579eac0c66c9},
    {TYPE_Q5_K, 1, 0x29468b00d188e770},    {TYPE_Q6_K, 1, 0x6c1f94804b026b35},
    {TYPE_IQ2_XXS, 1, 0xfa201ddafaa884ea}, {TYPE_IQ2_XS, 1, 0x5a487667ed8934db},
    {TYPE_IQ3_XXS, 1, 0x7569e88d41df1f00}, {TYPE_IQ1_S, 1, 0xf63c30f0e64d15a6},
    {TYPE_IQ4_NL, 1, 0xe414441f6c1a7c8c},  {TYPE_IQ3_S, 1, 0x278c8f97ccf91870},
    {TYPE_IQ2_S, 1, 0x8b28550344b6824f},   {TYPE_IQ4_XS, 1, 0x08c0a082a6469403},
    {TYPE_IQ1_M, 1, 0x02652527c398839d},   {TYPE_BF16, 1, 0x88e61577ea02e770},
    {TYPE_TQ1_0, 1, 0xd6e3354cbbe50043},   {TYPE_TQ2_0, 1, 0xa1d7551b44737249},
    {TYPE_MXFP4, 1, 0x123f85d969c4f82d},   {TYPE_NVFP4, 1, 0x6bdf0332af6a2c5a},
    {TYPE_Q1_0, 1, 0xc1a549bf5097a334},    {TYPE_Q2_0, 1, 0xb5f55dd849a99b8e},
    {TYPE_F8_E4M3, 1, 0xfa2d577e7a472f76}, {TYPE_IQ2_XXS, 2, 0x1be4c3a0c37f66d2},
    {TYPE_IQ2_XS, 2, 0x7086eedaa9c99a54},  {TYPE_IQ3_XXS, 2, 0x82075f36ed42294c},
    {TYPE_IQ1_S, 2, 0x0806321381f9fd5a},   {TYPE_IQ3_S, 2, 0x1dc94af9b0351c26},
    {TYPE_IQ2_S, 2, 0xb8dc269986439db5},   {TYPE_IQ1_M, 2, 0xece2429881e392fd},
    {TYPE_Q4_0, 2, 0x8fc1bd57e2893d42},    {TYPE_Q5_0, 2, 0x78c887a4d4bae6c3},
    {TYPE_Q2_K, 2, 0xab339ca3c554f375},    {TYPE_Q3_K, 2, 0xb239b1ba5f991a1a},
    {TYPE_Q4_K, 2, 0x39dfb36beedce989},    {TYPE_Q5_K, 2, 0x183ecb9e3bd8ed2d},
    {TYPE_Q6_K, 2, 0x02c00fe26dc4146c},    {TYPE_IQ4_NL, 2, 0xbf1cd0cc1ae1e6e0},
    {TYPE_IQ4_XS, 2, 0x546d26c8d24fceaa},  {TYPE_IQ2_XXS, 3, 0x4fbfecba98656f2a},
    {TYPE_IQ2_XS, 3, 0xe971997cf5c19120},  {TYPE_IQ3_XXS, 3, 0x874c6f836d130e58},
    {TYPE_IQ3_S, 3, 0xf0a674660e695fdf},   {TYPE_IQ2_S, 3, 0x9bfa5c60a9aaf0d2},
};

// Sums of whole numbers times powers of two, so that no C library has a say in them. Rows differ
// in scale, and one value in 64 is an outlier.
static void draw_inputs(float *weights, float *importance) {
    uint64_t seed = 1;
    for (int index = 0; index < COUNT; index++) {
        uint64_t bits = test_random(&seed);
        int sum = -2046;
        for (int term = 0; term < 4; term++) {
            sum += (int)(bits >> (10 * term) & 1023);
        }
        int factor = (bits >> 58 == 0 ? 6 : 1) << (index / COLUMNS % 6);
        weights[index] = (float)(sum * factor) * 0x1p-17F;
    }
    for (int column = 0; column < COLUMNS; column++) {
        uint64_t bits = test_random(&seed);
        importance[column] = (float)((1 + bits % 255) << (bits >> 61));
    }
}

// Over every effort, with importance and without.
static uint64_t hash_of_encoder(const struct type *type) {
    static float weights[COUNT];
    static float importance[COLUMNS];
    static float blocks[COUNT];
    draw_inputs(weights, importance);
    uint64_t hash = 0;
    for (int variant = 0; variant < 2 * EFFORT_END; variant++) {
        cpu_encode(&(struct encode_task){type_of(TYPE_F32), weights, ROWS, COLUMNS,
                                         variant % 2 == 0 ? NULL : importance, variant / 2, type,
                                         blocks});
        hash = XXH3_64bits_withSeed(blocks, type_bytes(type, COUNT), hash);
    }
    return hash;
}

static const struct golden *golden_of(const struct type *type) {
    const struct golden *last = NULL;
    for (const struct golden *row = goldens; row < goldens + COUNT_OF(goldens); row++) {
        if (row->type == type->id) {
            assert_in_range(row->since_revision, last == NULL ? 1 : last->since_revision + 1,
                            INGOT_RESULT_REVISION);
            last = row;
        }
    }
    return last;
}

static void every_encoder_gives_its_golden_bytes(void **state) {
    (void)state;
    int changed_count = 0;
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        const struct type *type = type_of(id);
        if (type == NULL || type->kind == KIND_OPAQUE) {
            continue;
        }
        const struct golden *golden = golden_of(type);
        uint64_t hash = hash_of_encoder(type);
        if (golden == NULL || golden->hash != hash) {
            print_error("%s: {TYPE_%s, %d, 0x%016" PRIx64 "},\n",
                        golden == NULL ? "add" : "raise INGOT_RESULT_REVISION, and add", type->name,
                        INGOT_RESULT_REVISION + (golden != NULL), hash);
            changed_count++;
        }
    }
    assert_int_equal(changed_count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_encoder_gives_its_golden_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
