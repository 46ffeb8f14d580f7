// Products of random shapes: near the exact sums, and the same bits in every instruction set.
#include <math.h>
#include <stdlib.h>

#include "core/backends/cpu/cpu.h"
#include "core/support/numbers.h"
#include "tests/support/test_context.h"

enum {
    MOST_VECTORS = 150
};

// Of many magnitudes, some too small to count.
static float *random_values(struct arena *arena, uint64_t *seed, int64_t count) {
    float *values = arena_new(arena, float, count);
    for (int64_t index = 0; index < count; index++) {
        uint64_t bits = test_random(seed);
        int exponent = bits % 50 == 0 ? -130 : -30 - (int)(bits >> 8 & 7);
        values[index] = ldexpf((float)(int32_t)(bits >> 32), exponent);
    }
    return values;
}

static void check_sums(const struct product_task *task, const float *weights,
                       const float *const *vectors) {
    for (int64_t vector = 0; vector < task->count; vector++) {
        for (int64_t row = 0; row < task->rows; row++) {
            double sum = 0;
            double magnitudes = 1e-20;
            for (int64_t column = 0; column < task->columns; column++) {
                double term =
                    (double)weights[row * task->columns + column] * vectors[vector][column];
                sum += term;
                magnitudes += fabs(term);
            }
            assert_true(fabs(task->results[vector][row] - sum) <= 0x1p-10 * magnitudes);
        }
    }
}

static void try_shape(struct arena *arena, uint64_t *seed, struct product_task task) {
    int64_t count = task.rows * task.columns;
    float *weights = random_values(arena, seed, count);
    void *stored = arena_new(arena, float, count);
    cpu_encode(&(struct encode_task){type_of(TYPE_F32), weights, 1, count, .type = task.weight_type,
                                     .blocks = stored});
    cpu_decode(&(struct decode_task){task.weight_type, stored, count, weights});
    const float *vectors[MOST_VECTORS];
    float *results[MOST_VECTORS];
    float *panels =
        aligned_alloc(64, round_up(task.count, PRODUCT_PANEL) * task.columns * sizeof *panels);
    arena_defer(arena, free, panels);
    task.weights = stored;
    task.row_bytes = type_bytes(task.weight_type, task.columns);
    task.panels = panels;
    task.results = results;
    for (int64_t vector = 0; vector < task.count; vector++) {
        vectors[vector] = random_values(arena, seed, task.columns);
    }
    const float *first = NULL;
    for (int set = 0; instruction_set_at(set) != NULL; set++) {
        float *all = arena_new(arena, float, task.count *task.rows);
        for (int64_t vector = 0; vector < task.count; vector++) {
            results[vector] = all + vector * task.rows;
        }
        instruction_set_at(set)->products->pack(vectors, task.count, task.columns, panels);
        instruction_set_at(set)->products->multiply(&task);
        check_sums(&task, weights, vectors);
        first = first == NULL ? all : first;
        assert_memory_equal(all, first, task.count * task.rows * sizeof *all);
    }
}

static void every_instruction_set_gives_the_same_sums(void **state) {
    static const enum type_id types[] = {TYPE_F32, TYPE_F16, TYPE_BF16};
    uint64_t seed = 1;
    for (int round = 0; round < 45; round++) {
        struct product_task task = {.weight_type = type_of(types[round % 3])};
        task.rows = 1 + (int64_t)(test_random(&seed) % 70);
        task.columns = 1 + (int64_t)(test_random(&seed) % 600);
        task.count = 1 + (int64_t)(test_random(&seed) % MOST_VECTORS);
        try_shape(((struct context *)*state)->arena, &seed, task);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(every_instruction_set_gives_the_same_sums)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
