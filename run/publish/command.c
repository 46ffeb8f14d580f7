#include "run/publish/command.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/system/system.h"

#define MOST_OUTPUT_BYTES (64 << 10)
#define POLL_MICROSECONDS 20000

static bool run_to(struct context *context, const char *const *words, int out) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    pid_t child = 0;
    int failure =
        posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, system_environment());
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) {
        return fail(context->error, failure == ENOENT ? FAULT_USAGE : FAULT_SYSTEM,
                    "cannot run %s: %s", words[0], strerror(failure));
    }
    int status = -1;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (!keep_going(context->listener, context->error)) {
            kill(child, SIGTERM);
        }
        usleep(POLL_MICROSECONDS);
    }
    return keep_going(context->listener, context->error) &&
           (status == 0 || fail(context->error, FAULT_SYSTEM, "%s %s failed", words[0], words[1]));
}

bool command_run(struct context *context, const char *const *words, struct text *output) {
    if (output == NULL) {
        return run_to(context, words, STDERR_FILENO);
    }
    int out = system_anonymous_file();
    if (out < 0) {
        return fail_errno(context->error, "cannot run %s", words[0]);
    }
    bool ok = run_to(context, words, out);
    char *data = arena_new(context->arena, char, MOST_OUTPUT_BYTES + 1);
    ssize_t size = pread(out, data, MOST_OUTPUT_BYTES, 0);
    *output = (struct text){data, size < 0 ? 0 : (size_t)size};
    close(out);
    return ok;
}
