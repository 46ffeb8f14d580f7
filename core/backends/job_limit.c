#include "core/backends/job_limit.h"

#include "core/support/numbers.h"

int64_t job_limit_now(const struct job_limit *limit, int64_t safe_work) {
    return MAX((int64_t)limit->measured, safe_work);
}

// A small job's time is mostly overhead, so a quick one never lowers the limit.
void job_limit_learn(struct job_limit *limit, int64_t work, double seconds) {
    double growth = JOB_TARGET_SECONDS / MAX(seconds, JOB_TARGET_SECONDS / JOB_MOST_GROWTH);
    int64_t fitting = (int64_t)((double)work * growth);
    if (seconds > JOB_TARGET_SECONDS || fitting > limit->measured) {
        limit->measured = fitting;
    }
}
