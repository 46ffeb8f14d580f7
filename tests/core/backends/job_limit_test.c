// Simulated GPUs, from a thousand times slower than the fastest.
#include "core/backends/job_limit.h"

#include "core/support/numbers.h"
#include "tests/support/test_context.h"

#define SAFE_WORK ((int64_t)1 << 18)
#define FULL_WORK ((int64_t)1 << 22)
#define WATCHDOG_SECONDS 2.0

static void no_job_outlasts_the_watchdog_though_speed_varies_fourfold(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int64_t per_second = 1 << 20; per_second <= 1 << 30; per_second *= 2) {
        struct job_limit limit = {0};
        for (int job = 0; job < 1000; job++) {
            int64_t wanted = job % 3 == 0 ? (int64_t)(test_random(&seed) % FULL_WORK) : FULL_WORK;
            int64_t work = MIN(wanted, job_limit_now(&limit, SAFE_WORK));
            double slowness = 1 + (double)(test_random(&seed) % 4);
            double seconds = 1e-4 + slowness * (double)work / (double)per_second;
            assert_true(seconds < WATCHDOG_SECONDS);
            job_limit_learn(&limit, work, seconds);
        }
    }
}

static void a_fast_gpu_gets_full_jobs_after_two_and_keeps_them(void **state) {
    (void)state;
    struct job_limit limit = {0};
    job_limit_learn(&limit, job_limit_now(&limit, SAFE_WORK), 0.005);
    job_limit_learn(&limit, job_limit_now(&limit, SAFE_WORK), 0.005);
    job_limit_learn(&limit, 32, 0.005);
    assert_true(job_limit_now(&limit, SAFE_WORK) >= FULL_WORK);
    job_limit_learn(&limit, FULL_WORK, 4 * JOB_TARGET_SECONDS);
    assert_int_equal(job_limit_now(&limit, SAFE_WORK), FULL_WORK / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_job_outlasts_the_watchdog_though_speed_varies_fourfold),
        cmocka_unit_test(a_fast_gpu_gets_full_jobs_after_two_and_keeps_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
