#include "cli/program.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/help.h"
#include "core/backends/device.h"
#include "core/stream/stream.h"
#include "core/system/system.h"
#include "core/version.h"
#include "remote/check/check.h"

#define JSON_VERSION 1

#define FIELD(name) offsetof(struct common_options, name)

static const struct option common_options[] = {
    {"--device", 0, OPTION_STRING, FIELD(device), "NAME",
     "auto (default), cpu[:sse2|avx2|avx512|neon], cuda[:N], vulkan[:N] or opencl[:N]."},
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
    // Large buffers go back to the system when freed, rather than to one thread's heap.
    system_return_large_blocks();
    // A file-size limit should be an error from write, as a full disk is.
    signal(SIGXFSZ, SIG_IGN);
    // Every shard of the source and every split of the output stays open.
    system_raise_open_file_limit();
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

// Notes come from any thread, so this uses no arena.
static void keep_remark(struct program *program, enum note_level level, const char *message) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    char printable[sizeof((struct error *)NULL)->message];
    text_make_printable(text_of(message), true, printable, sizeof printable);
    pthread_mutex_lock(&lock);
    cJSON_AddItemToArray(program->remarks[level], cJSON_CreateString(printable));
    pthread_mutex_unlock(&lock);
}

static void print_note(void *user, enum note_level level, const char *message) {
    struct program *program = user;
    const struct common_options *common = &program->common;
    if (common->json && level != NOTE_DETAIL) {
        keep_remark(program, level, message);
    }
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

struct attempt {
    struct program *program;
    bool (*run)(struct program *program, void *user);
    void *user;
};

static bool run_attempt(struct context *context, void *user) {
    (void)context;
    const struct attempt *attempt = user;
    return attempt->run(attempt->program, attempt->user);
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
    } else if (!(command.copies_source ? with_second_reading(program->context, run_attempt,
                                                             &(struct attempt){program, run, user})
                                       : run(program, user))) {
        return false;
    }
    return true;
}

static int exit_code(enum fault fault) {
    return fault == FAULT_NONE || fault > FAULT_SYSTEM ? FAULT_SYSTEM : (int)fault;
}

// A usage error may end the parsing before --json is reached.
static bool asks_for_json(int argc, char **argv) {
    for (int index = 1; index < argc && !equals(argv[index], "--"); index++) {
        if (equals(argv[index], "--json")) {
            return true;
        }
    }
    return false;
}

static void print_json(struct program *program, const struct error *failure) {
    struct arena *arena = program->context->arena;
    cJSON *result = program->result;
    if (result == NULL) {
        result = json_new_object(arena);
        json_add_integer(result, "version", JSON_VERSION);
    }
    cJSON_AddItemReferenceToObject(result, "warnings", program->remarks[NOTE_WARNING]);
    cJSON_AddItemReferenceToObject(result, "notices", program->remarks[NOTE_NOTICE]);
    if (failure != NULL) {
        cJSON *error = cJSON_AddObjectToObject(result, "error");
        json_add_text(arena, error, "message", failure->message);
        json_add_integer(error, "exit_code", exit_code(failure->fault));
    }
    puts(json_print(arena, result));
}

int program_main(const struct command *command, int argc, char **argv,
                 bool (*run)(struct program *program, void *user), void *user) {
    prepare_process();
    struct error error = {0};
    struct program program = {.common = {.device = "auto", .threads = stream_default_threads()}};
    struct listener listener = {print_note, &program, &stop_requested, begin_task};
    struct context context = {arena_create(exit_out_of_memory), &error, &listener};
    program.context = &context;
    cJSON *remarks = json_new_object(context.arena);
    program.remarks[NOTE_WARNING] = cJSON_AddArrayToObject(remarks, "warnings");
    program.remarks[NOTE_NOTICE] = cJSON_AddArrayToObject(remarks, "notices");

    bool ok = parse_and_run(&program, command, argc, argv, run, user);
    if (ok ? program.common.json && program.result != NULL : asks_for_json(argc, argv)) {
        print_json(&program, ok ? NULL : &error);
    }
    if (ok && (fflush(stdout) != 0 || ferror(stdout))) {
        ok = fail(&error, FAULT_SYSTEM, "cannot write to standard output");
    }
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
    return ok ? 0 : exit_code(error.fault);
}
