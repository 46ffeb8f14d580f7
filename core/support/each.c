#include "core/support/each.h"

#include <pthread.h>

#include "core/support/numbers.h"

#define REMOTE_THREADS 16

struct work {
    each_step *step;
    void *user;
    size_t count;
    atomic_size_t next;
    atomic_bool has_failed;
};

struct runner {
    struct work *work;
    struct context context;
    struct error error;
    size_t failed_index;
    pthread_t thread;
    bool has_thread;
};

static void *run_steps(void *argument) {
    struct runner *runner = argument;
    struct work *work = runner->work;
    while (!work->has_failed) {
        const size_t index = work->next++;
        if (index >= work->count) {
            break;
        }
        if (!keep_going(runner->context.listener, &runner->error) ||
            !work->step(&runner->context, work->user, index)) {
            runner->failed_index = index;
            work->has_failed = true;
        }
    }
    return NULL;
}

static void release_arena(void *arena) {
    arena_destroy(arena);
}

bool run_each(struct context *context, size_t count, bool is_remote, each_step *step, void *user) {
    struct work work = {.step = step, .user = user, .count = count};
    const size_t runner_count = is_remote && count > 1 ? MIN(count, (size_t)REMOTE_THREADS) : 1;
    struct runner *runners = arena_new(context->arena, struct runner, runner_count);
    for (size_t index = 0; index < runner_count; index++) {
        struct runner *runner = &runners[index];
        struct arena *arena = arena_create_scratch(context->arena);
        arena_defer(context->arena, release_arena, arena);
        runner->work = &work;
        runner->context = (struct context){arena, &runner->error, context->listener};
        runner->failed_index = SIZE_MAX;
        // If a thread cannot start, the others do its steps.
        runner->has_thread =
            index > 0 && pthread_create(&runner->thread, NULL, run_steps, runner) == 0;
    }
    run_steps(&runners[0]);

    size_t failed_index = SIZE_MAX;
    for (size_t index = 0; index < runner_count; index++) {
        if (runners[index].has_thread) {
            pthread_join(runners[index].thread, NULL);
        }
        if (runners[index].failed_index < failed_index) {
            failed_index = runners[index].failed_index;
            *context->error = runners[index].error;
        }
    }
    return failed_index == SIZE_MAX;
}
