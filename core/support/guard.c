#include "core/support/guard.h"

#include <fenv.h>
#include <locale.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// What a program's main thread has on most systems.
#define STACK_BYTES (8 << 20)
#define POLL_NANOSECONDS 100000000
#define NANOSECONDS_IN_SECOND 1000000000

struct call {
    struct guarded guarded;
    struct call *next;
    pid_t process; // a forked child inherits the list of calls, but not their threads
    bool has_ended;
    bool is_given_up;
    struct error error;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards the list, and each call's end
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;
static struct call *calls;
static _Thread_local struct call *own_call;
static _Atomic pid_t host;

bool guard_has_host(void) {
    return host != 0;
}

static void use_default_settings(void) {
    static _Atomic(locale_t) plain;
    if (plain == (locale_t)0) {
        plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    }
    uselocale(plain);
    fesetenv(FE_DFL_ENV);
}

static void *run_call(void *argument) {
    struct call *call = own_call = argument;
    // The threads that this one starts inherit the mask.
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    use_default_settings();
    call->guarded.work(call->guarded.user);
    pthread_mutex_lock(&lock);
    call->has_ended = true;
    pthread_cond_broadcast(&ended);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static bool start_thread(struct call *call, pthread_t *thread) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool has_started = pthread_create(thread, &attributes, run_call, call) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}

// The lock is held, but not while polling.
static void wait_for(struct call *call) {
    while (!call->has_ended && !call->is_given_up) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += POLL_NANOSECONDS;
        until.tv_sec += until.tv_nsec / NANOSECONDS_IN_SECOND;
        until.tv_nsec %= NANOSECONDS_IN_SECOND;
        if (pthread_cond_timedwait(&ended, &lock, &until) != 0) {
            pthread_mutex_unlock(&lock);
            call->guarded.poll(call->guarded.user);
            pthread_mutex_lock(&lock);
        }
    }
}

// The link that leads to the call, or the list's end.
static struct call **link_to(const struct call *call) {
    struct call **link = &calls;
    while (*link != NULL && *link != call) {
        link = &(*link)->next;
    }
    return link;
}

bool guard_run(struct guarded guarded, struct error *error) {
    host = getpid();
    struct call *call = calloc(1, sizeof *call);
    pthread_t thread;
    pthread_mutex_lock(&lock);
    if (call != NULL) {
        *call = (struct call){.guarded = guarded, .next = calls, .process = getpid()};
    }
    if (call == NULL || !start_thread(call, &thread)) {
        pthread_mutex_unlock(&lock);
        free(call);
        return fail(error, FAULT_SYSTEM, "cannot start a thread; memory or a limit has run out");
    }
    calls = call;
    wait_for(call);
    // A call that was given up stays on the list, since more of its threads may fail.
    bool has_ended = call->has_ended;
    if (has_ended) {
        *link_to(call) = call->next;
    }
    pthread_mutex_unlock(&lock);
    if (!has_ended) {
        pthread_detach(thread);
        *error = call->error;
        return false;
    }
    pthread_join(thread, NULL);
    free(call);
    return true;
}

void guard_give_up(enum fault fault, const char *message) {
    if (host != getpid()) {
        return;
    }
    pthread_mutex_lock(&lock);
    // OpenMP may have kept this thread from a call that is over.
    bool is_known = *link_to(own_call) != NULL;
    for (struct call *call = calls; call != NULL; call = call->next) {
        if ((!is_known || own_call == call) && call->process == getpid() && !call->is_given_up) {
            call->is_given_up = true;
            error_set(&call->error, fault, "%s", message);
        }
    }
    pthread_cond_broadcast(&ended);
    pthread_mutex_unlock(&lock);
    for (;;) {
        pause();
    }
}

static void *pass_gate(void *gate) {
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

// How many of `count` more threads can exist at once.
static int try_threads(int count) {
    pthread_t *threads = calloc((size_t)count + 1, sizeof *threads);
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    int started = 0;
    pthread_mutex_lock(&gate);
    while (threads != NULL && started < count &&
           pthread_create(&threads[started], NULL, pass_gate, &gate) == 0) {
        started++;
    }
    pthread_mutex_unlock(&gate);
    for (int index = 0; index < started; index++) {
        pthread_join(threads[index], NULL);
    }
    free(threads);
    return started;
}

bool guard_start_team(int threads, struct error *error) {
    // One to spare, for what OpenMP itself allocates.
    if (try_threads(threads) < threads) {
        return fail(error, FAULT_SYSTEM,
                    "cannot start %d threads; memory or a limit has run out, so ask for fewer",
                    threads);
    }
    omp_set_num_threads(threads);
    struct call *call = own_call;
#pragma omp parallel
    {
        own_call = call;
        use_default_settings();
    }
    return true;
}
