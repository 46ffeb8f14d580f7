// What a host may count on, whatever the work of a call does.
#include "run/host.h"

#include <fenv.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/support/json.h"
#include "tests/support/test_context.h"

// From calibrate/runtime/backends.h and ggml.h, which need llama.cpp's headers.
void backends_start(void);
void ggml_abort(const char *file, int line, const char *format, ...);
// The C++ library's own helpers: `throw std::bad_alloc()` and `throw std::out_of_range(what)`.
void throw_bad_alloc(void) __asm__("_ZSt17__throw_bad_allocv");
void throw_out_of_range(const char *what) __asm__("_ZSt20__throw_out_of_rangePKc");

#define WORK(name)                                                                                 \
    static bool name(struct context *context, const struct ingot_request *request,                 \
                     const char **report)

static char message[256];

static enum ingot_status serve(host_work *work, struct ingot_request request) {
    request.size = sizeof request;
    request.source = request.source != NULL ? request.source : "";
    request.threads = 2;
    return host_serve(work, &request, message, sizeof message);
}

static void fail_beyond_return(struct context *context, const char *how) {
    if (equals(how, "arena")) {
        arena_array(context->arena, SIZE_MAX, 1);
    } else if (equals(how, "ggml")) {
        backends_start();
        ggml_abort("ops.cpp", 7, "row out of range");
    } else if (equals(how, "bad_alloc")) {
        throw_bad_alloc();
    } else if (equals(how, "out_of_range")) {
        throw_out_of_range("no such token");
    }
}

WORK(fail_as_source_says) {
    (void)report;
    fail_beyond_return(context, request->source);
    return true;
}

struct task {
    struct context *context;
    const struct ingot_request *request;
};

static void *run_helper(void *argument) {
    const struct task *task = argument;
    fail_beyond_return(task->context, task->request->source);
    return NULL;
}

WORK(fail_on_helper_thread) {
    (void)report;
    pthread_t helper;
    return pthread_create(&helper, NULL, run_helper, &(struct task){context, request}) == 0 &&
           pthread_join(helper, NULL) == 0;
}

WORK(fail_in_team) {
    (void)report;
#pragma omp parallel
    if (omp_get_thread_num() == omp_get_num_threads() - 1) {
        fail_beyond_return(context, request->source);
    }
    return true;
}

static void what_would_end_the_process_is_an_error_and_the_next_call_works(void **state) {
    (void)state;
    static const struct {
        host_work *work;
        const char *how;
        enum ingot_status status;
        const char *said;
    } cases[] = {
        {fail_as_source_says, "arena", INGOT_SYSTEM_FAILED, "out of memory"},
        {fail_as_source_says, "ggml", INGOT_BAD_INPUT, "row out of range"},
        {fail_in_team, "ggml", INGOT_BAD_INPUT, "row out of range"},
        {fail_as_source_says, "bad_alloc", INGOT_SYSTEM_FAILED, "out of memory"},
        {fail_as_source_says, "out_of_range", INGOT_BAD_INPUT, "no such token"},
        {fail_in_team, "arena", INGOT_SYSTEM_FAILED, "out of memory"},
        {fail_on_helper_thread, "arena", INGOT_SYSTEM_FAILED, "out of memory"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_int_equal(
            serve(cases[index].work, (struct ingot_request){.source = cases[index].how}),
            cases[index].status);
        assert_non_null(strstr(message, cases[index].said));
        assert_int_equal(serve(cases[index].work, (struct ingot_request){0}), INGOT_OK);
    }
}

WORK(write_to_closed_pipe) {
    (void)request;
    (void)report;
    int ends[2];
    bool ok = pipe(ends) == 0 && close(ends[0]) == 0 && write(ends[1], "x", 1) == 1;
    ok = ok || fail_errno(context->error, "cannot write");
    close(ends[1]);
    return ok;
}

static void a_closed_connection_raises_no_signal(void **state) {
    (void)state;
    signal(SIGPIPE, SIG_DFL);
    assert_int_equal(serve(write_to_closed_pipe, (struct ingot_request){0}), INGOT_SYSTEM_FAILED);
    assert_ptr_equal(signal(SIGPIPE, SIG_DFL), SIG_DFL);
}

WORK(check_settings) {
    (void)request;
    (void)report;
    bool ok = true;
#pragma omp parallel reduction(&& : ok)
    ok = fegetround() == FE_TONEAREST && omp_get_num_threads() <= 2;
    error_set(context->error, FAULT_INPUT, "the host's settings reach the work");
    return ok;
}

static void the_host_and_the_work_keep_their_own_settings(void **state) {
    (void)state;
    omp_set_num_threads(5);
    fesetround(FE_UPWARD);
    assert_int_equal(serve(check_settings, (struct ingot_request){0}), INGOT_OK);
    assert_int_equal(fegetround(), FE_UPWARD);
    assert_int_equal(omp_get_max_threads(), 5);
    fesetround(FE_TONEAREST);
}

static atomic_int allocations;

static void *count_allocation(size_t size) {
    allocations++;
    return malloc(size);
}

WORK(parse_json) {
    (void)request;
    (void)report;
    return json_parse(context, "config.json", text_of("[1, 2]")) != NULL;
}

static void the_hosts_json_allocator_stays(void **state) {
    (void)state;
    cJSON_InitHooks(&(cJSON_Hooks){count_allocation, free});
    assert_int_equal(serve(parse_json, (struct ingot_request){0}), INGOT_OK);
    int before = allocations;
    cJSON_Delete(cJSON_CreateObject());
    assert_int_equal(allocations, before + 1);
}

WORK(wait_in_silence) {
    (void)request;
    (void)report;
    while (keep_going(context->listener, context->error)) {
        usleep(1000);
    }
    return false;
}

static int say_stop(void *user) {
    (void)user;
    return 1;
}

static void work_that_makes_no_progress_can_be_stopped(void **state) {
    (void)state;
    assert_int_equal(serve(wait_in_silence, (struct ingot_request){.should_stop = say_stop}),
                     INGOT_STOPPED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_would_end_the_process_is_an_error_and_the_next_call_works),
        cmocka_unit_test(a_closed_connection_raises_no_signal),
        cmocka_unit_test(the_host_and_the_work_keep_their_own_settings),
        cmocka_unit_test(the_hosts_json_allocator_stays),
        cmocka_unit_test(work_that_makes_no_progress_can_be_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
