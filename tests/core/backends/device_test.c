// Choosing devices, cutting tasks for them, and what happens when they fail.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/backends/gpu.h"
#include "core/support/clock.h"
#include "core/support/text.h"
#include "kernel_list.h"
#include "tests/core/backends/mocks/mocks.h"
#include "tests/support/test_context.h"
#include "validate/kernel_samples.h"

#define PATIENCE_SECONDS 120

struct mock mock;

static struct {
    atomic_int count;
    char last[512];
} notices;

static void keep_notice(void *user, enum note_level level, const char *message) {
    (void)user;
    if (level == NOTE_NOTICE) {
        snprintf(notices.last, sizeof notices.last, "%s", message);
        notices.count++;
    }
}

static const struct listener listener = {.note = keep_notice};
static const struct workload heavy = {.values[TYPE_Q4_0] = (int64_t)1 << 40, .threads = 2};
static const struct workload light = {.values[TYPE_Q4_0] = 1000, .threads = 1};

// A context for one device, so that a test can close it and see what is left.
static struct context begin(void **state, int cuda_gpus) {
    const struct gpu_driver *vulkan = VULKAN_DRIVER;
    if (vulkan == NULL) {
        print_message("this test needs a build with Vulkan\n");
        skip();
    }
    const struct context *outer = *state;
    mock = (struct mock){.cuda_gpus = cuda_gpus};
    notices.count = 0;
    return (struct context){arena_create_scratch(outer->arena), outer->error, &listener};
}

static void end(struct context *context) {
    arena_destroy(context->arena);
    assert_int_equal(mock.resources, 0);
    for (int gpu = 0; gpu < MOCK_MOST_GPUS; gpu++) {
        assert_int_equal(mock.added_stack_bytes[gpu], 0);
    }
}

static struct queue *open_queue(struct context *context, const char *name) {
    struct device *device = device_open(context, name, equals(name, "auto") ? &heavy : &light);
    assert_non_null(device);
    return queue_open(device, context->error);
}

static struct encode_task make_task(struct arena *arena, enum type_id id, int64_t rows,
                                    int64_t columns) {
    const struct type *type = type_of(id);
    float *values = arena_new(arena, float, (size_t)rows *columns);
    float *importance = arena_new(arena, float, columns);
    sample_values(1, type->largest_value, rows * columns, values);
    sample_importance(0, columns, importance);
    return (struct encode_task){type_of(TYPE_F32),
                                values,
                                rows,
                                columns,
                                importance,
                                EFFORT_DEFAULT,
                                type,
                                arena_new(arena, uint8_t, type_bytes(type, rows * columns))};
}

// Returns whether the queue did the task; if so, it must have given the CPU's bytes.
static bool encodes(struct context *context, struct queue *queue, struct encode_task task) {
    size_t size = type_bytes(task.type, task.rows * task.columns);
    cpu_encode(&task);
    const void *expected = task.blocks;
    task.blocks = test_calloc(1, size);
    bool ok = queue_encode(queue, &task, context->error);
    assert_true(!ok || memcmp(expected, task.blocks, size) == 0);
    test_free(task.blocks);
    return ok;
}

// Under "auto" the CPU works until the GPU is ready.
static void encode_until(struct context *context, struct queue *queue, const atomic_int *count) {
    struct encode_task task = make_task(context->arena, TYPE_Q4_0, 3, 96);
    for (double start = clock_seconds(); *count == 0; usleep(1000)) {
        assert_true(encodes(context, queue, task));
        assert_true(clock_seconds() - start < PATIENCE_SECONDS);
    }
    assert_true(encodes(context, queue, task));
}

static void test_malformed_names_are_usage_errors(void **state) {
    struct context *context = *state;
    const char *names[] = {"",      "gpu",     "CPU",     "cpu:",      "cpu:avx", "cuda:",
                           "cuda0", "cuda:-1", "cuda:1x", "vulkan: 0", "opencl:", "auto:0"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_null(device_open(context, names[i], NULL));
        assert_int_equal(context->error->fault, FAULT_USAGE);
        assert_non_null(strstr(context->error->message, "use auto, cpu"));
    }
}

static void test_a_named_device_that_is_missing_is_an_error(void **state) {
    const struct {
        int cuda_gpus;
        const char *name;
        const char *words;
    } cases[] = {
        {0, "cuda", "no CUDA-capable device"},
        {2, "cuda:2", "the last is cuda:1"},
        {1, "cuda:99999999999999999999999", "the last is cuda:0"},
        {0, "vulkan:99", "the last is vulkan:"},
        {0, "opencl:0", "there is no device opencl:0 here"},
        {0, equals(instruction_set_best()->name, "neon") ? "cpu:avx2" : "cpu:neon", "use cpu:"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct context context = begin(state, cases[i].cuda_gpus);
        assert_null(device_open(&context, cases[i].name, NULL));
        assert_int_equal(context.error->fault, FAULT_SYSTEM);
        assert_non_null(strstr(context.error->message, cases[i].words));
        end(&context);
    }
}

static void test_a_gpu_that_may_round_either_way_is_not_used(void **state) {
    struct context context = begin(state, 0);
    mock.is_vulkan_discrete = mock.rounds_any_way = true;
    assert_true(starts_with(device_description(device_open(&context, "auto", &heavy)), "cpu:"));
    assert_null(device_open(&context, "vulkan", NULL));
    assert_non_null(strstr(context.error->message, "does not promise exact arithmetic"));
    end(&context);
}

static void test_auto_takes_a_gpu_only_where_it_pays(void **state) {
    const struct workload cheap = {
        .values[TYPE_Q8_0] = (int64_t)1 << 40, .values[TYPE_F16] = (int64_t)1 << 40, .threads = 1};
    const struct {
        const struct workload *workload;
        int cuda_gpus;
        bool is_vulkan_discrete;
        const char *chosen;
    } cases[] = {
        {NULL, 1, true, "cpu:"},      {&light, 1, true, "cpu:"},
        {&cheap, 1, true, "cpu:"},    {&heavy, 2, true, "cuda:0 (Mock A), cuda:1 (Mock B)"},
        {&heavy, 0, true, "vulkan:"}, {&heavy, 0, false, "cpu:"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct context context = begin(state, cases[i].cuda_gpus);
        mock.is_vulkan_discrete = cases[i].is_vulkan_discrete;
        struct device *device = device_open(&context, "auto", cases[i].workload);
        assert_true(starts_with(device_description(device), cases[i].chosen));
        end(&context);
    }
}

static void test_auto_does_not_wait_for_a_gpu_to_start(void **state) {
    struct context context = begin(state, 1);
    mock.holds_compiler = true;
    struct queue *queue = open_queue(&context, "auto");
    bool was_encoded = encodes(&context, queue, make_task(context.arena, TYPE_Q4_0, 600, 1024));
    mock.holds_compiler = false;
    assert_true(was_encoded);
    assert_int_equal(mock.jobs[0], 0);

    encode_until(&context, queue, &mock.jobs[0]);
    int jobs = mock.jobs[0];
    assert_true(encodes(&context, queue, make_task(context.arena, TYPE_Q8_0, 64, 1024)));
    assert_int_equal(mock.jobs[0], jobs);
    assert_int_equal(notices.count, 0);
    queue_close(queue);
    end(&context);
}

static void test_a_long_run_does_not_wait_for_a_named_gpu_to_start(void **state) {
    struct context context = begin(state, 1);
    mock.holds_compiler = true;
    struct queue *queue = queue_open(device_open(&context, "cuda", &heavy), context.error);
    struct encode_task task = make_task(context.arena, TYPE_Q4_0, 600, 1024);
    bool was_encoded = encodes(&context, queue, task);
    mock.holds_compiler = false;
    assert_true(was_encoded);
    assert_int_equal(mock.jobs[0], 0);

    encode_until(&context, queue, &mock.jobs[0]);
    mock.failing = "cuLaunchKernel";
    assert_false(encodes(&context, queue, task));
    assert_non_null(strstr(context.error->message, "cuLaunchKernel"));
    queue_close(queue);
    end(&context);
}

static void test_tasks_larger_than_a_buffer_are_cut(void **state) {
    const int64_t shapes[][2] = {{1, 32}, {2500, 29 * 32}, {3, 4099 * 32}, {0, 32}};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        struct context context = begin(state, 1);
        struct queue *queue = open_queue(&context, i % 2 == 0 ? "cuda" : "vulkan");
        struct encode_task task =
            make_task(context.arena, TYPE_Q4_0, shapes[i / 2][0], shapes[i / 2][1]);
        assert_true(encodes(&context, queue, task));

        int64_t count = task.rows * task.columns;
        float *expected = arena_new(context.arena, float, count);
        float *actual = arena_new(context.arena, float, count);
        cpu_decode(&(struct decode_task){task.type, task.blocks, count, expected});
        assert_true(queue_decode(
            queue, &(struct decode_task){task.type, task.blocks, count, actual}, context.error));
        assert_int_equal(first_different_value(expected, actual, count), -1);
        queue_close(queue);
        end(&context);
    }
}

// Load on the machine can only make these jobs slower still.
static void test_a_slow_gpu_gets_only_short_jobs(void **state) {
    struct context context = begin(state, 1);
    mock.job_microseconds = (int)(1.1e6 * JOB_TARGET_SECONDS);
    struct queue *queue = open_queue(&context, "cuda");
    struct encode_task task = make_task(context.arena, TYPE_Q4_0, 3 * GPU_SAFE_VALUES / 1024, 1024);
    assert_true(encodes(&context, queue, task));
    assert_int_equal(mock.jobs[0], 3);
    assert_int_equal(mock.most_blocks * task.type->block_values, GPU_SAFE_VALUES);
    queue_close(queue);
    end(&context);
}

static void test_a_gpu_that_decodes_wrongly_is_an_error(void **state) {
    struct context context = begin(state, 1);
    mock.spoils_results = true;
    struct queue *queue = open_queue(&context, "cuda");
    uint8_t blocks[18] = {0};
    float values[32];
    assert_false(queue_decode(queue, &(struct decode_task){type_of(TYPE_Q4_0), blocks, 32, values},
                              context.error));
    assert_non_null(strstr(context.error->message, "decoded Q4_0 values differ"));
    queue_close(queue);
    end(&context);
}

static void test_queues_are_spread_over_the_gpus(void **state) {
    struct context context = begin(state, 3);
    struct device *device = device_open(&context, "cuda", &light);
    struct encode_task task = make_task(context.arena, TYPE_Q4_0, 5, 256);
    atomic_int done = 0;
#pragma omp parallel for num_threads(6)
    for (int i = 0; i < 6; i++) {
        struct error error;
        uint8_t blocks[5 * 256];
        struct encode_task own = task;
        own.blocks = blocks;
        struct queue *queue = queue_open(device, &error);
        done += queue_encode(queue, &own, &error);
        queue_close(queue);
    }
    assert_int_equal(done, 6);
    assert_true(mock.jobs[0] == 2 && mock.jobs[1] == 2 && mock.jobs[2] == 2);

    struct queue *queue = open_queue(&context, "cuda:1");
    assert_true(encodes(&context, queue, task));
    assert_int_equal(mock.jobs[1], 3);
    queue_close(queue);
    end(&context);
}

static const struct fault_case {
    const char *function; // NULL: the results are wrong
    int good_calls;
} faults[] = {
    {"cuDevicePrimaryCtxRetain", 0},
    {"cuModuleLoadData", 0},
    {"cuModuleGetFunction", 0},
    {"cuCtxSetLimit", 0},
    {"cuMemAlloc_v2", 0},
    {"cuMemAllocHost_v2", 0},
    {"cuStreamCreate", 0},
    {"cuEventCreate", 0},
    {"cuMemcpyHtoDAsync_v2", 1},
    {"cuLaunchKernel", 2},
    {"cuMemcpyDtoHAsync_v2", 0},
    {"cuEventSynchronize", 1},
    {"vkCreateDevice", 0},
    {"vkAllocateMemory", 0},
    {"vkAllocateMemory", 1},
    {"vkQueueSubmit", 1},
    {NULL, 0},
};

static struct context begin_with_fault(void **state, struct fault_case fault) {
    bool is_vulkan = fault.function != NULL && starts_with(fault.function, "vk");
    struct context context = begin(state, is_vulkan ? 0 : 1);
    mock.is_vulkan_discrete = true;
    mock.failing = fault.function;
    mock.calls_until_failure = fault.good_calls;
    mock.spoils_results = fault.function == NULL;
    return context;
}

static void assert_names_fault(const char *message, struct fault_case fault) {
    assert_non_null(strstr(message, fault.function != NULL ? fault.function : "differ"));
    assert_non_null(strstr(message, fault.function != NULL ? "out of" : "Q4_0"));
}

static void test_auto_hands_a_failed_gpus_work_to_the_cpu(void **state) {
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct context context = begin_with_fault(state, faults[i]);
        struct device *device = device_open(&context, "auto", &heavy);
        for (int thread = 0; thread < 2; thread++) {
            struct queue *queue = queue_open(device, context.error);
            encode_until(&context, queue, &notices.count);
            assert_true(encodes(&context, queue, make_task(context.arena, TYPE_Q4_0, 3, 96)));
            queue_close(queue);
        }
        assert_int_equal(notices.count, 1);
        assert_names_fault(notices.last, faults[i]);
        assert_non_null(strstr(notices.last, "the CPU takes over"));
        end(&context);
    }
}

static void test_a_named_gpu_that_fails_is_an_error(void **state) {
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct context context = begin_with_fault(state, faults[i]);
        struct queue *queue = open_queue(&context, mock.cuda_gpus > 0 ? "cuda" : "vulkan");
        struct encode_task task = make_task(context.arena, TYPE_Q4_0, 3, 96);
        for (int tries = 0; encodes(&context, queue, task); tries++) {
            assert_true(tries < faults[i].good_calls);
        }
        assert_int_equal(context.error->fault, FAULT_SYSTEM);
        assert_names_fault(context.error->message, faults[i]);
        queue_close(queue);
        end(&context);
    }
}

static struct factor make_factor(struct arena *arena, int32_t columns) {
    int32_t *order = arena_new(arena, int32_t, columns);
    for (int32_t k = 0; k < columns; k++) {
        order[k] = columns - 1 - k;
    }
    int64_t count = factor_coefficient_count(columns);
    uint16_t *coefficients = arena_new(arena, uint16_t, count);
    uint64_t seed = 1;
    for (int64_t index = 0; index < count; index++) {
        coefficients[index] =
            0x3D00 | (test_random(&seed) & 0x80FF); // from 1/32 to 1/8, of either sign
    }
    return (struct factor){
        .order = order,
        .bytes = bytes_from_memory(arena, "", coefficients, count * sizeof *coefficients)};
}

static void test_feedback_on_a_gpu_that_fails_or_errs_moves_to_the_cpu(void **state) {
    const char *failing[] = {"cuMemAlloc_v2", "cuLaunchKernel", NULL};
    for (size_t i = 0; i < 2 * COUNT_OF(failing); i++) {
        struct context context = begin(state, 1);
        bool is_automatic = i % 2 == 0;
        struct factor factor = make_factor(context.arena, 544);
        struct encode_task tasks[2];
        struct queue *queues[] = {open_queue(&context, "cpu"),
                                  open_queue(&context, is_automatic ? "auto" : "cuda")};
        mock.failing = failing[i / 2];
        mock.calls_until_failure = i / 2 == 0; // the queue's buffer is allocated first
        for (int side = 0; side < 2; side++) {
            tasks[side] = make_task(context.arena, TYPE_Q4_0, 40, 544);
            cpu_encode(&tasks[side]);
            assert_int_equal(queue_feed_back(queues[side], &tasks[side], &factor, context.error),
                             side == 0 || is_automatic);
            queue_close(queues[side]);
        }
        if (is_automatic) {
            assert_memory_equal(tasks[0].blocks, tasks[1].blocks,
                                type_bytes(tasks[0].type, 40 * 544));
        }
        assert_int_equal(notices.count, is_automatic);
        assert_non_null(strstr(is_automatic ? notices.last : context.error->message,
                               mock.failing != NULL ? mock.failing : "differs from the CPU's"));
        end(&context);
    }
}

int main(void) {
    // OpenCL has no stand-in, so this machine's own drivers are hidden. test_opencl.py uses PoCL.
    setenv("OCL_ICD_VENDORS", "/dev/null", true);
    unsetenv("OCL_ICD_FILENAMES");
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(test_malformed_names_are_usage_errors),
        CONTEXT_TEST(test_a_named_device_that_is_missing_is_an_error),
        CONTEXT_TEST(test_a_gpu_that_may_round_either_way_is_not_used),
        CONTEXT_TEST(test_auto_takes_a_gpu_only_where_it_pays),
        CONTEXT_TEST(test_auto_does_not_wait_for_a_gpu_to_start),
        CONTEXT_TEST(test_a_long_run_does_not_wait_for_a_named_gpu_to_start),
        CONTEXT_TEST(test_tasks_larger_than_a_buffer_are_cut),
        CONTEXT_TEST(test_a_slow_gpu_gets_only_short_jobs),
        CONTEXT_TEST(test_a_gpu_that_decodes_wrongly_is_an_error),
        CONTEXT_TEST(test_queues_are_spread_over_the_gpus),
        CONTEXT_TEST(test_feedback_on_a_gpu_that_fails_or_errs_moves_to_the_cpu),
        CONTEXT_TEST(test_auto_hands_a_failed_gpus_work_to_the_cpu),
        CONTEXT_TEST(test_a_named_gpu_that_fails_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
