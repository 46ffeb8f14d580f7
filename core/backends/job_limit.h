// Keeps each GPU job short. A driver resets a GPU whose job outlasts its watchdog, 2 s with amdgpu,
// and that ends our run and often the desktop's session too.
//
// A kernel's speed differs a thousandfold between GPUs, so it is measured. Jobs start at a size
// that any GPU does in time, and grow while they stay well inside the watchdog. The time measured
// includes waiting behind other threads' jobs, which errs on the safe side.
#pragma once

#include <stdint.h>

#define JOB_TARGET_SECONDS 0.25
#define JOB_MOST_GROWTH 8

// For one kernel on one GPU, in any unit of work. It starts as zeros, and is safe on many threads.
struct job_limit {
    _Atomic int64_t measured;
};

// The most work that the next job may hold. It is never under `safe_work`: smaller jobs would leave
// most of a GPU idle, and take as long.
int64_t job_limit_now(const struct job_limit *limit, int64_t safe_work);
void job_limit_learn(struct job_limit *limit, int64_t work, double seconds);
