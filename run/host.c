#include "run/host.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/stream/stream.h"
#include "core/support/guard.h"
#include "run/exceptions.h"

// The size of the request in the first release.
#define LEAST_REQUEST_SIZE offsetof(struct ingot_request, options)
#define MESSAGE_BYTES sizeof((struct error *)NULL)->message

// It outlives a call that is given up (guard.h), whose other threads may go on for a while.
struct call {
    host_work *work;
    pthread_mutex_t lock;         // is held while a callback runs
    struct ingot_request request; // zeroed once the host has its answer
    struct arena *arena;
    atomic_bool stop;
    bool has_succeeded;
    struct error error;
};

// Evaluates `use` if the host has that callback, and is still waiting.
#define WITH_CALLBACK(call, name, use)                                                             \
    do {                                                                                           \
        pthread_mutex_lock(&(call)->lock);                                                         \
        if ((call)->request.name != NULL) {                                                        \
            use;                                                                                   \
        }                                                                                          \
        pthread_mutex_unlock(&(call)->lock);                                                       \
    } while (0)

static void pass_on_note(void *user, enum note_level level, const char *message) {
    struct call *call = user;
    char printable[MESSAGE_BYTES];
    text_make_printable(text_of(message), true, printable, sizeof printable);
    if (level == NOTE_WARNING) {
        WITH_CALLBACK(call, warning, call->request.warning(call->request.user, printable));
    } else if (level == NOTE_NOTICE) {
        WITH_CALLBACK(call, notice, call->request.notice(call->request.user, printable));
    }
}

static void stop_if(struct call *call, int answer) {
    if (answer != 0) {
        call->stop = true;
    }
}

static void pass_on_progress(void *user, uint64_t done, uint64_t total) {
    struct call *call = user;
    WITH_CALLBACK(call, progress,
                  stop_if(call, call->request.progress(call->request.user, done, total)));
}

static struct meter begin_task(void *user, const char *label) {
    struct call *call = user;
    char printable[256];
    text_make_printable(text_of(label != NULL ? label : ""), false, printable, sizeof printable);
    WITH_CALLBACK(call, task,
                  call->request.task(call->request.user, label != NULL ? printable : NULL));
    return (struct meter){pass_on_progress, call, NULL};
}

static void ask_whether_to_stop(void *user) {
    struct call *call = user;
    WITH_CALLBACK(call, should_stop, stop_if(call, call->request.should_stop(call->request.user)));
}

static void give_up_without_memory(void) {
    guard_give_up(FAULT_SYSTEM, "out of memory");
    abort(); // only in a child that runs llama.cpp, whose parent reports it
}

static void give_up_on_exception(const char *what) {
    if (strstr(what, "bad_alloc") != NULL) {
        give_up_without_memory();
    }
    char message[1024];
    snprintf(message, sizeof message, "llama.cpp fails on this model (%s)", what);
    guard_give_up(FAULT_INPUT, message);
    abort();
}

static const char *copy_string(struct arena *arena, const char *string) {
    return string != NULL ? arena_string(arena, string) : NULL;
}

static struct ingot_request copy_request(struct arena *arena, struct ingot_request given) {
    const char **options = NULL;
    size_t count = 0;
    while (given.options != NULL && given.options[count] != NULL) {
        const char *option = arena_string(arena, given.options[count]);
        *arena_push(arena, options, count) = option;
    }
    *arena_push(arena, options, count) = NULL;
    return (struct ingot_request){
        .source = copy_string(arena, given.source),
        .output = copy_string(arena, given.output),
        .type = copy_string(arena, given.type),
        .importance = copy_string(arena, given.importance),
        .device = given.device != NULL ? arena_string(arena, given.device) : "auto",
        .threads = given.threads != 0 ? given.threads : stream_default_threads(),
        .validate = given.validate,
        .options = options,
    };
}

static void work_on_call(void *user) {
    struct call *call = user;
    struct listener listener = {pass_on_note, call, &call->stop, begin_task};
    call->arena = arena_create(give_up_without_memory);
    struct context context = {call->arena, &call->error, &listener};
    struct ingot_request request = copy_request(context.arena, call->request);
    const char *report = NULL;
    call->has_succeeded =
        guard_start_team(request.threads, &call->error) && call->work(&context, &request, &report);
    if (report != NULL) {
        WITH_CALLBACK(call, report, call->request.report(call->request.user, report));
    }
    arena_destroy(context.arena);
}

static void work_and_catch(void *call) {
    catch_exceptions(work_on_call, call, give_up_on_exception);
}

static bool take_request(const struct ingot_request *given, struct ingot_request *request,
                         struct error *error) {
    if (given != NULL && given->size >= LEAST_REQUEST_SIZE && given->size <= sizeof *request) {
        memcpy(request, given, given->size);
    }
    request->warning = request->warning != NULL ? request->warning : request->notice;
    return (request->source != NULL && request->threads >= 0 && request->threads <= MOST_THREADS) ||
           fail(error, FAULT_USAGE, "a request needs its size, a source and 0 to %d threads",
                MOST_THREADS);
}

static bool make_call(host_work *work, const struct ingot_request *given, struct error *error) {
    struct ingot_request request = {0};
    if (!take_request(given, &request, error)) {
        return false;
    }
    struct call *call = malloc(sizeof *call);
    if (call == NULL) {
        return fail(error, FAULT_SYSTEM, "out of memory");
    }
    *call = (struct call){.work = work, .lock = PTHREAD_MUTEX_INITIALIZER, .request = request};
    if (!guard_run((struct guarded){work_and_catch, ask_whether_to_stop, call}, error)) {
        pthread_mutex_lock(&call->lock);
        call->request = (struct ingot_request){0};
        call->stop = true;
        pthread_mutex_unlock(&call->lock);
        return false;
    }
    bool ok = call->has_succeeded;
    *error = call->error;
    free(call);
    return ok;
}

enum ingot_status host_serve(host_work *work, const struct ingot_request *request, char *message,
                             size_t message_size) {
    struct error error = {0};
    bool ok = make_call(work, request, &error);
    if (message != NULL && message_size > 0) {
        text_make_printable(text_of(ok ? "" : error.message), true, message, message_size);
    }
    return ok ? INGOT_OK : (enum ingot_status)error.fault;
}
