#include "calibrate/runtime/isolation.h"

#include <errno.h>
#include <fcntl.h>
#include <ggml-threading.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/support/numbers.h"
#include "core/system/system.h"

#define REPLY_DESCRIPTOR 3
#define POLL_MILLISECONDS 100

// The result, or the error's message, follows it.
struct reply {
    int32_t fault;
    int32_t has_crashed;
    uint64_t size;
};

static _Noreturn void send_reply(struct reply reply, const void *data) {
    FILE *pipe = fdopen(REPLY_DESCRIPTOR, "w");
    _exit(pipe == NULL || fwrite(&reply, sizeof reply, 1, pipe) != 1 ||
          fwrite(data, 1, reply.size, pipe) != reply.size || fflush(pipe) != 0);
}

static void send_abort(const char *message) {
    // It starts with the path of a source file, on the machine that built the program.
    const char *line = strchr(message, ' ');
    message = line == NULL ? message : line + 1;
    send_reply((struct reply){FAULT_INPUT, true, strlen(message)}, message);
}

static _Noreturn void be_child(struct context *parent, const struct isolated *isolated, int pipe) {
    dup2(pipe, REPLY_DESCRIPTOR);
    system_close_from(REPLY_DESCRIPTOR + 1);
    int nothing = open("/dev/null", O_WRONLY);
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    static const int fatal_signals[] = {SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGXCPU};
    for (size_t index = 0; index < COUNT_OF(fatal_signals); index++) {
        signal(fatal_signals[index], SIG_DFL);
    }
    // Results must not depend on the host's language, or on llama.cpp's many switches.
    system_clear_environment();
    uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    system_limit_processor_time(isolated->most_seconds);
    if (isolated->most_bytes > 0) {
        system_limit_memory_growth(isolated->most_bytes);
    }
    ggml_set_abort_callback(send_abort);

    struct context context = {parent->arena, parent->error, NULL};
    char *data = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&data, &size);
    if (out != NULL && !isolated->work(&context, isolated->user, out)) {
        const char *message = context.error->message;
        send_reply((struct reply){context.error->fault, false, strlen(message)}, message);
    }
    if (out == NULL || fclose(out) != 0) {
        send_reply((struct reply){FAULT_SYSTEM, false, strlen("out of memory")}, "out of memory");
    }
    send_reply((struct reply){FAULT_NONE, false, size}, data);
}

// False if the pipe ends early, or the host asks to stop.
static bool receive(struct context *context, int pipe, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        if (!keep_going(context->listener, context->error)) {
            return false;
        }
        if (poll(&(struct pollfd){pipe, POLLIN, 0}, 1, POLL_MILLISECONDS) > 0) {
            ssize_t count = read(pipe, (char *)data + done, size - done);
            if (count <= 0) {
                return false;
            }
            done += (size_t)count;
        }
    }
    return true;
}

static bool fail_without_reply(struct context *context, const struct isolated *isolated, int status,
                               bool *has_crashed) {
    if (!keep_going(context->listener, context->error)) {
        return false;
    }
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP) {
        return fail(context->error, FAULT_SYSTEM,
                    "the process that runs llama.cpp was killed, perhaps for want of memory");
    }
    *has_crashed = true;
    return signal == SIGXCPU ? fail(context->error, FAULT_INPUT, "llama.cpp takes over %d s on it",
                                    isolated->most_seconds)
                             : fail(context->error, FAULT_INPUT, "llama.cpp crashes on it");
}

static pid_t start_child(struct context *context, const struct isolated *isolated, int *pipe) {
    int ends[2];
    if (!system_pipe(ends)) {
        return -1;
    }
    // No other thread may hold ggml's lock, or the child would wait for it for ever.
    ggml_critical_section_start();
    pid_t child = fork();
    int reason = errno;
    ggml_critical_section_end();
    if (child == 0) {
        be_child(context, isolated, ends[1]);
    }
    close(ends[1]);
    *pipe = ends[0];
    errno = reason;
    return child;
}

bool run_isolated(struct context *context, const struct isolated *isolated, struct text *result,
                  bool *has_crashed) {
    *has_crashed = false;
    int pipe = -1;
    pid_t child = start_child(context, isolated, &pipe);
    if (child < 0) {
        error_set_errno(context->error, "cannot start a process to run llama.cpp");
        context->error->fault = FAULT_SYSTEM;
        close(pipe);
        return false;
    }
    struct reply reply;
    char *data = NULL;
    bool has_reply =
        receive(context, pipe, &reply, sizeof reply) &&
        receive(context, pipe, data = arena_new(context->arena, char, reply.size + 1), reply.size);
    close(pipe);
    if (!keep_going(context->listener, context->error)) {
        kill(child, SIGKILL);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (!has_reply) {
        return fail_without_reply(context, isolated, status, has_crashed);
    }
    *result = (struct text){data, reply.size};
    *has_crashed = reply.has_crashed != 0;
    return reply.fault == FAULT_NONE || fail(context->error, (enum fault)reply.fault, "%s", data);
}
