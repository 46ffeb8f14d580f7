// Calibration's products keep their precision at any magnitude, on each of the engine's paths.
// With a device's name as its argument, this tries ggml's module for that GPU as well.
#include <math.h>

#include "calibrate/full/matrix.h"
#include "tests/support/test_context.h"

// Of the product of the two rows' lengths: two roundings to 11 bits.
#define MOST_ERROR 0x1p-10
// Columns that lie before each matrix in its memory, so that no row is aligned.
#define MARGIN 3

static const char *gpu_name;

static const struct shape {
    int64_t rows;
    int64_t columns;
    int64_t depth;
} shapes[] = {{1, 1, 1}, {5, 70, 33}, {130, 128, 256}, {4100, 9, 7}, {9, 4100, 7}};

// Each row has a magnitude of its own, from far below F16's range to far above it. One is zeros.
static float *draw_rows(struct arena *arena, uint64_t seed, int64_t rows, int64_t columns) {
    float *values = arena_new(arena, float, rows *columns);
    for (int64_t row = 0; row < rows; row++) {
        int exponent = (int)(test_random(&seed) % 70) - 45;
        for (int64_t column = 0; row != 2 && column < columns; column++) {
            values[row * columns + column] =
                ldexpf((float)(test_random(&seed) % 60001) - 30000, exponent);
        }
    }
    return values;
}

static struct matrix view_new(struct arena *arena, struct algebra *algebra, int64_t rows,
                              int64_t columns) {
    return matrix_columns(matrix_new(arena, algebra, rows, MARGIN + columns), MARGIN, columns);
}

static double dot(const float *left, const float *right, int64_t count) {
    double sum = 0;
    for (int64_t index = 0; index < count; index++) {
        sum += (double)left[index] * right[index];
    }
    return sum;
}

static void check_product(struct context *context, struct algebra *algebra, struct shape shape) {
    struct arena *arena = context->arena;
    const float *lefts = draw_rows(arena, 1, shape.rows, shape.depth);
    const float *rights = draw_rows(arena, 2, shape.columns, shape.depth);
    struct matrix left = view_new(arena, algebra, shape.rows, shape.depth);
    struct matrix right = view_new(arena, algebra, shape.columns, shape.depth);
    struct matrix result = view_new(arena, algebra, shape.rows, shape.columns);
    struct matrix turned = view_new(arena, algebra, shape.columns, shape.rows);
    matrix_write(algebra, left, lefts);
    matrix_write(algebra, right, rights);
    const enum update updates[] = {UPDATE_SET, UPDATE_ADD, UPDATE_SUBTRACT};
    for (size_t index = 0; index < COUNT_OF(updates); index++) {
        matrix_multiply(algebra, result, updates[index], left, right);
    }
    matrix_transpose(algebra, turned, result);
    float *found = arena_new(arena, float, shape.rows *shape.columns);
    matrix_read(algebra, turned, found);
    assert_true(algebra_check(algebra, context->error));
    for (int64_t index = 0; index < shape.rows * shape.columns; index++) {
        const float *one = lefts + index % shape.rows * shape.depth;
        const float *other = rights + index / shape.rows * shape.depth;
        double lengths = sqrt(dot(one, one, shape.depth) * dot(other, other, shape.depth));
        assert_true(fabs(found[index] - dot(one, other, shape.depth)) <= MOST_ERROR * lengths);
    }
}

static void check_engine(struct context *context, struct engine *engine) {
    struct algebra *algebra = algebra_open(context->arena, engine);
    for (size_t index = 0; index < COUNT_OF(shapes); index++) {
        check_product(context, algebra, shapes[index]);
    }
}

static struct engine *open_engine(struct context *context, const char *name) {
    struct device *device = device_open(context, name, NULL);
    assert_non_null(device);
    return engine_open(context, name, device, 2);
}

static void test_products_on_the_cpu(void **state) {
    check_engine(*state, open_engine(*state, "cpu"));
}

// ggml's CPU back end runs the graphs that a GPU would be given.
static void test_products_as_a_gpu_is_asked_for_them(void **state) {
    struct context *context = *state;
    for (int in_f16 = 0; in_f16 < 2; in_f16++) {
        struct engine *engine =
            arena_copy(context->arena, open_engine(context, "cpu"), sizeof *engine);
        engine->is_gpu = true;
        engine->multiplies_in_f16 = in_f16;
        check_engine(context, engine);
    }
}

static void test_products_on_the_named_gpu(void **state) {
    struct engine *engine = open_engine(*state, gpu_name);
    assert_true(engine->is_gpu);
    check_engine(*state, engine);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(test_products_on_the_cpu),
        CONTEXT_TEST(test_products_as_a_gpu_is_asked_for_them),
    };
    const struct CMUnitTest gpu_tests[] = {CONTEXT_TEST(test_products_on_the_named_gpu)};
    gpu_name = argc > 1 ? argv[1] : NULL;
    return cmocka_run_group_tests(tests, NULL, NULL) +
           (gpu_name == NULL ? 0 : cmocka_run_group_tests(gpu_tests, NULL, NULL));
}
