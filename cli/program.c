#include "cli/program.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/help.h"
#include "core/backends/device.h"
#include "core/stream/stream.h"
#include "core/version.h"

#define FIELD(name) offsetof(struct common_options, name)

static const struct option common_options[] = {
    {"--device", 0, OPTION_STRING, FIELD(device), "NAME",
     "auto (default), cpu[:sse2|avx2|avx512|neon], cuda[:N] or vulkan[:N]."},
    {"--threads", 't', OPTION_COUNT, FIELD(threads), "N", "Default: one for each processor."},
    {"--json", 0, OPTION_FLAG, FIELD(json), NULL, "Print the result as JSON."},
    {"--quiet", 'q', OPTION_FLAG, FIELD(quiet), NULL, "No progress and no notices."},
    {"--verbose", 'v', OPTION_FLAG, FIELD(verbose), NULL, "Say more."},
    {"--version", 0, OPTION_FLAG, FIELD(version), NULL, "Print the version and the devices found."},
    {0},
};

static atomic_bool stop_requested;
static atomic_int stop_signal;

static void request_stop(int number) {
    atomic_store(&stop_signal, number);
    atomic_store(&stop_requested, true);
}

static void prepare_process(void) {
    // A second signal ends the process at once.
    struct sigaction action = {.sa_handler = request_stop, .sa_flags = SA_RESETHAND | SA_RESTART};
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t index = 0; index < COUNT_OF(stopping); index++) {
        struct sigaction inherited;
        // What the parent ignores, as nohup does, stays ignored.
        if (sigaction(stopping[index], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN) {
            sigaction(stopping[index], &action, NULL);
        }
    }
#ifdef __GLIBC__
    // Large buffers go back to the system when freed, rather than to one thread's heap.
    mallopt(M_MMAP_THRESHOLD, 512 << 10);
#endif
    // A file-size limit should be an error from write, as a full disk is.
    signal(SIGXFSZ, SIG_IGN);
    // Every shard of the source and every split of the output stays open.
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static void exit_out_of_memory(void) {
    fputs("error: out of memory\n", stderr);
    _Exit(FAULT_SYSTEM);
}

static void say(const char *label, const char *message) {
    char printable[4 * sizeof((struct error *)NULL)->message];
    text_make_printable(text_of(message), true, printable, sizeof printable);
    // On a terminal, a progress bar may hold the line.
    fprintf(stderr, "%s%s%s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", label, printable);
}

static void print_note(void *user, enum note_level level, const char *message) {
    const struct common_options *common = &((struct program *)user)->common;
    if (level == NOTE_WARNING) {
        say("warning: ", message);
    } else if (level == NOTE_NOTICE && !common->quiet) {
        say("note: ", message);
    } else if (level == NOTE_DETAIL && common->verbose) {
        say("", message);
    }
}

static struct meter begin_task(void *user, const char *label) {
    struct program *program = user;
    return progress_begin(&program->progress, program->common.quiet ? NULL : label);
}

static void print_version(struct context *context) {
    printf("Ingot %s\nDevices:", INGOT_VERSION);
    const char **names = NULL;
    size_t count = device_list(context, &names);
    for (size_t index = 0; index < count; index++) {
        printf(" %s", names[index]);
    }
    putchar('\n');
}

static struct command with_common_options(struct program *program, struct command command) {
    struct option_group *groups =
        arena_new(program->context->arena, struct option_group, command.group_count + 1);
    for (size_t index = 0; index < command.group_count; index++) {
        groups[index] = command.groups[index];
    }
    groups[command.group_count++] =
        (struct option_group){"Common options", common_options, &program->common};
    command.groups = groups;
    return command;
}

static bool parse_and_run(struct program *program, const struct command *own, int argc, char **argv,
                          bool (*run)(struct program *program, void *user), void *user) {
    struct context *context = program->context;
    struct command command = with_common_options(program, *own);
    bool wants_help = false;
    if (!options_parse(context, &command, argc - 1, (const char *const *)argv + 1,
                       &program->arguments, &wants_help)) {
        return false;
    }
    if (wants_help) {
        print_help(&command);
    } else if (program->common.version) {
        print_version(context);
    } else if (program->common.threads > MOST_THREADS) {
        return fail(context->error, FAULT_USAGE, "--threads may be at most %d", MOST_THREADS);
    } else if (!run(program, user)) {
        return false;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        return fail(context->error, FAULT_SYSTEM, "cannot write to standard output");
    }
    return true;
}

int program_main(const struct command *command, int argc, char **argv,
                 bool (*run)(struct program *program, void *user), void *user) {
    prepare_process();
    struct error error = {0};
    struct program program = {.common = {.device = "auto", .threads = stream_default_threads()}};
    struct listener listener = {print_note, &program, &stop_requested, begin_task};
    struct context context = {arena_create(exit_out_of_memory), &error, &listener};
    program.context = &context;

    bool ok = parse_and_run(&program, command, argc, argv, run, user);
    if (!ok) {
        fflush(stdout);
        say(error.fault == FAULT_INTERRUPTED ? "" : "error: ", error.message);
    }
    if (!ok && error.fault == FAULT_USAGE) {
        fprintf(stderr, "Usage: %s %s\nRun '%s --help' for more.\n", command->name, command->usage,
                command->name);
    }
    arena_destroy(context.arena);
    // Dying of the signal tells a calling shell script to stop too.
    if (atomic_load(&stop_requested)) {
        raise(atomic_load(&stop_signal));
    }
    if (ok) {
        return 0;
    }
    return error.fault == FAULT_NONE || error.fault > FAULT_SYSTEM ? FAULT_SYSTEM
                                                                   : (int)error.fault;
}
