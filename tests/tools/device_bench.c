// A device's speed with no file in the way: BF16 in memory to blocks in memory, with importance.
// Prints, for each type, the seconds until its first block (start-up and compilation), then
// millions of values a second through one queue and through one for each OpenMP thread.
// Usage: device_bench DEVICE [TYPE...]
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/backends/cpu/cpu.h"
#include "core/support/clock.h"
#include "validate/kernel_samples.h"

#define COLUMNS 4096
#define SECONDS_A_TRIAL 0.2

struct bench {
    struct encode_task task;
    int threads;
    struct queue **queues;
    void **blocks;
};

// Leaves the process on failure, since it runs on many threads.
static void encode(const struct bench *bench, int thread, int64_t rows) {
    struct encode_task task = bench->task;
    task.rows = rows;
    task.blocks = bench->blocks[thread];
    struct error error;
    if (!queue_encode(bench->queues[thread], &task, &error)) {
        fprintf(stderr, "%s\n", error.message);
        _Exit(error.fault);
    }
}

static double millions_a_second(const struct bench *bench, int threads, double seconds) {
    double start = clock_seconds();
    int64_t tasks = 0;
#pragma omp parallel num_threads(threads) reduction(+ : tasks)
    do {
        encode(bench, omp_get_thread_num(), bench->task.rows);
        tasks++;
    } while (clock_seconds() - start < seconds);
    return 1e-6 * (double)(tasks * bench->task.rows * COLUMNS) / (clock_seconds() - start);
}

static void measure(struct bench *bench, const struct type *type) {
    bench->task.type = type;
    double start = clock_seconds();
    encode(bench, 0, 1);
    double first = clock_seconds() - start;
    millions_a_second(bench, bench->threads, 0);
    double one = millions_a_second(bench, 1, SECONDS_A_TRIAL / 4);
    printf("%-8s %8.2f %10.0f %10.0f\n", type->name, first, one,
           millions_a_second(bench, bench->threads, SECONDS_A_TRIAL));
    fflush(stdout);
}

static struct encode_task make_task(struct arena *arena, int64_t count) {
    float *values = arena_new(arena, float, count);
    float *importance = arena_new(arena, float, COLUMNS);
    for (int64_t first = 0; first < count; first += SAMPLE_RUN_VALUES) {
        sample_values(first, 1.0F, SAMPLE_RUN_VALUES, values + first);
        sample_importance(0, SAMPLE_RUN_VALUES, importance + first % COLUMNS);
    }
    void *source = arena_new(arena, uint16_t, count);
    cpu_encode(&(struct encode_task){type_of(TYPE_F32), values, 1, count,
                                     .type = type_of(TYPE_BF16), .blocks = source});
    return (struct encode_task){
        type_of(TYPE_BF16), source, count / COLUMNS, COLUMNS, importance, .effort = EFFORT_DEFAULT};
}

int main(int argc, char **argv) {
    struct error error;
    struct context context = {arena_create(abort), &error, NULL};
    double start = clock_seconds();
    struct device *device = device_open(&context, argc > 1 ? argv[1] : "cpu", NULL);
    if (device == NULL) {
        fprintf(stderr, "%s\n", error.message);
        return error.fault;
    }
    printf("%s, found in %.2f s\n%-8s %8s %10s %10s\n", device_description(device),
           clock_seconds() - start, "type", "first_s", "one_M/s", "all_M/s");
    int threads = omp_get_max_threads();
    struct bench bench = {make_task(context.arena, device_task_values(device)), threads,
                          arena_new(context.arena, struct queue *, threads),
                          arena_new(context.arena, void *, threads)};
    for (int i = 0; i < threads; i++) {
        bench.blocks[i] = arena_new(context.arena, uint16_t, device_task_values(device));
        bench.queues[i] = queue_open(device, &error);
        if (bench.queues[i] == NULL) {
            return error.fault;
        }
    }
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        const struct type *type = type_of(id);
        bool is_wanted = argc <= 2;
        for (int i = 2; i < argc; i++) {
            is_wanted |= type == type_named(argv[i]);
        }
        if (is_wanted && type != NULL && type->kind == KIND_QUANTIZED && type_has_kernel(type)) {
            measure(&bench, type);
        }
    }
    for (int i = 0; i < threads; i++) {
        queue_close(bench.queues[i]);
    }
    arena_destroy(context.arena);
    return EXIT_SUCCESS;
}
