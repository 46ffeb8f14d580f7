// What every program shares: common flags, talking to the user, signals and the exit code.
// Results go to stdout and talk to stderr.
#pragma once

#include "cli/progress.h"
#include "core/support/json.h"
#include "core/support/options.h"

struct common_options {
    const char *device; // "auto" unless given
    int64_t threads;    // one for each processor unless given
    bool json;
    bool quiet;
    bool verbose;
    bool version;
};

struct program {
    struct context *context;
    struct common_options common;
    struct string_list arguments; // what is left after the options
    struct progress progress;
    cJSON *remarks[NOTE_WARNING + 1]; // the notes so far, by level
    cJSON *result; // printed at the end if --json is given, with the warnings and any error
};

// The whole of a `main` (argv[0] is passed over): parses the command line, with the common options
// added, answers --help and --version, calls `run(program, user)`, prints its error, and returns
// the exit code. SIGINT and SIGTERM set the listener's `stop`; the process then dies of that signal
// once `run` returns.
int program_main(const struct command *command, int argc, char **argv,
                 bool (*run)(struct program *program, void *user), void *user);
