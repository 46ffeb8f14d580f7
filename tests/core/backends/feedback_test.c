// Error feedback with pivots, judged by e H e' in double precision. Each argument names a device to
// compare with the CPU, such as cuda; without any, the CPU's instruction sets are compared.
#include <math.h>
#include <string.h>

#include "core/backends/cpu/cpu.h"
#include "core/backends/feedback_order.h"
#include "core/support/numbers.h"
#include "tests/support/test_context.h"
#include "validate/kernel_samples.h"

enum {
    ROWS = 37,     // no whole number of strips
    COLUMNS = 768, // three spans
    RANK = 48,
};

static char **named_devices;

// The inputs of a matrix. H is in the factor's order.
struct inputs {
    float importance[COLUMNS];
    int32_t order[COLUMNS];
    float pivots[COLUMNS];
    double hessian[COLUMNS][COLUMNS];
    struct factor factor;
};

// Bell-shaped, with a variance of 1.
static float random_value(uint64_t *seed) {
    uint64_t bits = test_random(seed);
    float sum = 0;
    for (int i = 0; i < 3; i++) {
        sum += (float)(bits >> 16 * i & 0xFFFF) / 0x8000 - 1;
    }
    return sum;
}

static float *random_values(struct arena *arena, uint64_t seed, int64_t count, float size) {
    float *values = arena_new(arena, float, count);
    for (int64_t index = 0; index < count; index++) {
        values[index] = size * random_value(&seed);
    }
    return values;
}

static struct bytes *as_bf16(struct arena *arena, const float *values, int64_t count) {
    uint16_t *stored = arena_new(arena, uint16_t, count);
    cpu_encode(&(struct encode_task){type_of(TYPE_F32), values, 1, count,
                                     .type = type_of(TYPE_BF16), .blocks = stored});
    return bytes_from_memory(arena, "memory", stored, count * sizeof *stored);
}

// Lays out U, or all of H, in panels.
static struct bytes *as_panels(struct arena *arena, double (*matrix)[COLUMNS], bool is_whole) {
    float *values = arena_new(arena, float, (size_t)COLUMNS *COLUMNS);
    int64_t count = 0;
    for (int start = 0; start < COLUMNS; start += FACTOR_PANEL) {
        for (int j = 0; j < (is_whole ? COLUMNS : start + FACTOR_PANEL); j++) {
            for (int k = start; k < start + FACTOR_PANEL; k++) {
                values[count++] = is_whole || j < k ? (float)matrix[j][k] : 0;
            }
        }
    }
    return as_bf16(arena, values, count);
}

static void factor_inputs(struct arena *arena, struct inputs *inputs) {
    double(*work)[COLUMNS] = (void *)arena_new(arena, double, (size_t)COLUMNS *COLUMNS);
    memcpy(work, inputs->hessian, sizeof inputs->hessian);
    for (int k = COLUMNS - 1; k >= 0; k--) {
        inputs->pivots[k] = (float)work[k][k];
        for (int j = 0; j < k; j++) {
            work[j][k] = work[k][j] / work[k][k];
            for (int i = 0; i <= j; i++) {
                work[j][i] -= work[j][k] * work[k][i];
            }
        }
    }
    inputs->factor = (struct factor){.order = inputs->order,
                                     .bytes = as_panels(arena, work, false),
                                     .pivots = inputs->pivots,
                                     .hessian = as_panels(arena, inputs->hessian, true)};
}

// A few common causes explain the part `common` of each input, and some inputs dwarf the rest.
static struct inputs *make_inputs(struct arena *arena, float common) {
    struct inputs *inputs = arena_new(arena, struct inputs, 1);
    float(*causes)[RANK] = (void *)random_values(arena, 1, (int64_t)COLUMNS * RANK, 1);
    for (int column = 0; column < COLUMNS; column++) {
        inputs->importance[column] = column % 100 == 7 ? 30 : 0.5F + (float)(column % 7) / 7;
    }
    feedback_order(inputs->importance, COLUMNS, inputs->order);
    for (int j = 0; j < COLUMNS; j++) {
        for (int k = 0; k <= j; k++) {
            double sum = j == k ? 1 - common : 0;
            for (int i = 0; i < RANK; i++) {
                sum += causes[j][i] * causes[k][i] * common / RANK;
            }
            sum *=
                sqrtf(inputs->importance[inputs->order[j]] * inputs->importance[inputs->order[k]]);
            inputs->hessian[j][k] = inputs->hessian[k][j] = sum;
        }
    }
    factor_inputs(arena, inputs);
    return inputs;
}

static struct encode_task task_for(const struct type *type, const struct inputs *inputs,
                                   const float *weights) {
    return (struct encode_task){type_of(TYPE_F32),  weights,        ROWS, COLUMNS,
                                inputs->importance, EFFORT_DEFAULT, type, NULL};
}

// Encodes on the CPU, and feeds back on the device if there is a factor.
static uint8_t *encode(struct context *context, struct device *device, struct encode_task task,
                       const struct factor *factor) {
    task.blocks =
        arena_new(context->arena, uint8_t, type_bytes(task.type, task.rows * task.columns));
    cpu_encode(&task);
    struct queue *queue = queue_open(device, context->error);
    if (factor != NULL && !queue_feed_back(queue, &task, factor, context->error)) {
        print_error("%s\n", context->error->message);
        task.blocks = NULL;
    }
    queue_close(queue);
    assert_non_null(task.blocks);
    return task.blocks;
}

// Fills in each row's loss, and returns their sum.
static double measure(struct context *context, const struct inputs *inputs, struct encode_task task,
                      const struct factor *factor, double losses[ROWS]) {
    float *values = arena_new(context->arena, float, (size_t)ROWS *COLUMNS);
    const uint8_t *blocks = encode(context, device_open(context, "cpu", NULL), task, factor);
    cpu_decode(&(struct decode_task){task.type, blocks, (int64_t)ROWS * COLUMNS, values});
    double total = 0;
    for (int row = 0; row < ROWS; row++) {
        double errors[COLUMNS];
        losses[row] = 0;
        for (int k = 0; k < COLUMNS; k++) {
            int index = row * COLUMNS + inputs->order[k];
            errors[k] = (double)((const float *)task.source)[index] - values[index];
            double sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int j = 0; j < k; j++) {
                sum += errors[j] * inputs->hessian[k][j];
            }
            losses[row] += errors[k] * (2 * sum + errors[k] * inputs->hessian[k][k]);
        }
        total += losses[row];
    }
    return total;
}

// The type after `type`, or the first after NULL, of those that take feedback.
static const struct type *next_type(const struct type *type) {
    for (uint32_t id = type == NULL ? 0 : type->id + 1; id < TYPE_ID_END; id++) {
        if (type_of(id) != NULL && feedback_serves(type_of(id), true)) {
            return type_of(id);
        }
    }
    return NULL;
}

static void test_each_step_lowers_the_loss(void **state) {
    struct context *context = *state;
    const struct inputs *inputs = make_inputs(context->arena, 0.8F);
    const float *weights = random_values(context->arena, 2, (int64_t)ROWS * COLUMNS, 0.02F);
    struct factor unrefined = inputs->factor;
    unrefined.hessian = NULL;
    struct factor bare = unrefined;
    bare.pivots = NULL;
    int count = 0;
    for (const struct type *type = next_type(NULL); type != NULL; type = next_type(type), count++) {
        struct encode_task task = task_for(type, inputs, weights);
        double losses[ROWS];
        double plain = measure(context, inputs, task, NULL, losses);
        double on_old_scales = measure(context, inputs, task, &bare, losses);
        double swept = measure(context, inputs, task, &unrefined, losses);
        double refined = measure(context, inputs, task, &inputs->factor, losses);
        assert_true(feedback_serves(type, false) ? on_old_scales < 0.6 * plain
                                                 : on_old_scales == plain);
        assert_true(swept < 0.6 * plain);
        assert_true(swept < (type->id == TYPE_Q2_0 ? 1.001 : 0.99) * on_old_scales);
        assert_true(refined < swept);
    }
    assert_int_equal(count, 19);
}

// Where inputs are all but unrelated, feedback has next to nothing to gain, and may lose by chance.
static void test_no_row_gets_worse(void **state) {
    struct context *context = *state;
    const struct inputs *inputs = make_inputs(context->arena, 0.02F);
    const float *weights = random_values(context->arena, 3, (int64_t)ROWS * COLUMNS, 0.02F);
    for (const struct type *type = next_type(NULL); type != NULL; type = next_type(type)) {
        struct encode_task task = task_for(type, inputs, weights);
        struct factor factor = inputs->factor;
        factor.hessian = type->id % 2 == 0 ? factor.hessian : NULL;
        task.effort = EFFORT_BEST;
        double before[ROWS];
        double after[ROWS];
        measure(context, inputs, task, NULL, before);
        measure(context, inputs, task, &factor, after);
        for (int row = 0; row < ROWS; row++) {
            assert_true(after[row] <= before[row] * 1.0001); // the factor is in BF16
        }
    }
}

static void test_weights_that_the_type_holds_stay_exact(void **state) {
    struct context *context = *state;
    const struct inputs *inputs = make_inputs(context->arena, 0.8F);
    struct device *cpu = device_open(context, "cpu", NULL);
    for (const struct type *type = next_type(NULL); type != NULL; type = next_type(type)) {
        float *weights = random_values(context->arena, 4, (int64_t)ROWS * COLUMNS, 0.02F);
        memset(weights, 0, COLUMNS * sizeof *weights);
        struct encode_task task = task_for(type, inputs, weights);
        cpu_decode(&(struct decode_task){type, encode(context, cpu, task, NULL),
                                         (int64_t)ROWS * COLUMNS, weights});
        double before[ROWS];
        double after[ROWS];
        measure(context, inputs, task, NULL, before);
        measure(context, inputs, task, &inputs->factor, after);
        assert_true(before[0] == 0);
        for (int row = 0; row < ROWS; row++) {
            assert_true(before[row] > 0 || after[row] == 0);
        }
    }
}

static size_t open_devices(struct context *context, struct device ***devices) {
    size_t count = 0;
    *devices = NULL;
    for (int i = 0;
         named_devices[0] != NULL ? named_devices[i] != NULL : instruction_set_at(i) != NULL; i++) {
        const char *name = named_devices[0] != NULL ? named_devices[i]
                                                    : arena_format(context->arena, "cpu:%s",
                                                                   instruction_set_at(i)->name);
        struct device *device = device_open(context, name, NULL);
        assert_non_null(device);
        print_message("%s\n", device_description(device));
        *arena_push(context->arena, *devices, count) = device;
    }
    return count;
}

// Half of the rows are ordinary, and half are zero, constant, tiny, huge and the like.
static void test_all_devices_give_the_same_bytes(void **state) {
    struct context *context = *state;
    const struct inputs *inputs = make_inputs(context->arena, 0.8F);
    struct device *cpu = device_open(context, "cpu", NULL);
    struct device **devices;
    size_t count = open_devices(context, &devices);
    float *weights = random_values(context->arena, 5, (int64_t)ROWS * COLUMNS, 0.02F);
    for (const struct type *type = next_type(NULL); type != NULL; type = next_type(type)) {
        sample_values(type->id, type->largest_value, (int64_t)ROWS / 2 * COLUMNS, weights);
        struct encode_task task = task_for(type, inputs, weights);
        task.effort = type->id % EFFORT_END;
        const uint8_t *expected = encode(context, cpu, task, &inputs->factor);
        size_t row_bytes = type_bytes(type, COLUMNS);
        assert_true(cpu_blocks_are_finite(type, expected, (int64_t)ROWS * COLUMNS));
        for (size_t i = 0; i < count; i++) {
            assert_memory_equal(encode(context, devices[i], task, &inputs->factor), expected,
                                ROWS * row_bytes);
        }
        task.rows = 1;
        task.source = weights + (ptrdiff_t)(ROWS - 1) * COLUMNS;
        assert_memory_equal(encode(context, cpu, task, &inputs->factor),
                            expected + (ROWS - 1) * row_bytes, row_bytes);
    }
}

// Coefficients near 1/400, of either sign, that take no memory.
static bool read_made_up(struct bytes *bytes, uint64_t offset, size_t size, void *out,
                         struct error *error) {
    (void)bytes;
    (void)error;
    uint16_t *coefficients = out;
#pragma omp simd
    for (size_t i = 0; i < size / 2; i++) {
        coefficients[i] = 0x3B00 | ((uint32_t)(offset / 2 + i) * 0x9E3779B1U >> 16 & 0x807F);
    }
    return true;
}

// A span's coefficients go to a GPU in several parts, and the last span is short.
static void test_all_devices_agree_on_long_rows(void **state) {
    struct context *context = *state;
    enum {
        LONG = 16384 + 256 + 64
    };
    int32_t *order = arena_new(context->arena, int32_t, LONG);
    feedback_order(random_values(context->arena, 7, LONG, 1), LONG, order);
    static const struct bytes_methods methods = {.read = read_made_up};
    struct bytes made_up = {.methods = &methods};
    struct factor factor = {.order = order, .bytes = &made_up};
    struct encode_task task = {type_of(TYPE_F32), random_values(context->arena, 6, LONG, 1), 1,
                               LONG, .type = type_of(TYPE_Q4_0)};
    const uint8_t *expected = encode(context, device_open(context, "cpu", NULL), task, &factor);
    struct device **devices;
    for (size_t i = open_devices(context, &devices); i-- > 0;) {
        assert_memory_equal(encode(context, devices[i], task, &factor), expected,
                            type_bytes(task.type, LONG));
    }
}

static void test_the_order_keeps_panels_whole_by_falling_importance(void **state) {
    (void)state;
    float importance[4 * FACTOR_PANEL] = {[40] = 3, [64] = 2, [65] = 2, [127] = 3};
    int32_t order[4 * FACTOR_PANEL];
    feedback_order(importance, COUNT_OF(order), order);
    for (int k = 0; k < 4 * FACTOR_PANEL; k++) {
        static const int firsts[] = {64, 32, 96, 0};
        assert_int_equal(order[k], firsts[k / FACTOR_PANEL] + k % FACTOR_PANEL);
    }
}

int main(int count, char **arguments) {
    named_devices = arguments + 1;
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(test_the_order_keeps_panels_whole_by_falling_importance),
        CONTEXT_TEST(test_each_step_lowers_the_loss),
        CONTEXT_TEST(test_no_row_gets_worse),
        CONTEXT_TEST(test_weights_that_the_type_holds_stay_exact),
        CONTEXT_TEST(test_all_devices_give_the_same_bytes),
        CONTEXT_TEST(test_all_devices_agree_on_long_rows),
    };
    if (count > 1) {
        cmocka_set_test_filter("test_all_devices_*");
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
