// gguf: inspects and edits GGUF files. Its subcommands are in cli/gguf/.
#include <stdio.h>

#include "cli/gguf/commands.h"

static const struct subcommand {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *help;
} subcommands[] = {
    {"show", show_main, "List keys and tensors."},
    {"get", get_main, "Print one key's value."},
    {"set", set_main, "Change or add keys."},
    {"unset", unset_main, "Remove keys."},
    {"diff", diff_main, "Compare two files' keys, types and values."},
    {"hash", hash_main, "Hash tensors, or the whole model."},
    {"split", split_main, "Split into several files."},
    {"merge", merge_main, "Join a split set."},
};

static void print_subcommands(void) {
    puts("Commands, each with its own --help:");
    for (size_t index = 0; index < COUNT_OF(subcommands); index++) {
        printf("  %-6s %s\n", subcommands[index].name, subcommands[index].help);
    }
}

static bool refuse(struct program *program, void *user) {
    (void)user;
    struct spelling spelling = {.wanted = program->arguments.count > 0 ? program->arguments.items[0]
                                                                       : ""};
    for (size_t index = 0; index < COUNT_OF(subcommands); index++) {
        spelling_offer(&spelling, subcommands[index].name);
    }
    return fail(program->context->error, FAULT_USAGE, "name a command first, such as %s",
                spelling.best != NULL ? spelling.best : subcommands[0].name);
}

int main(int argc, char **argv) {
    for (size_t index = 0; argc > 1 && index < COUNT_OF(subcommands); index++) {
        if (equals(argv[1], subcommands[index].name)) {
            return subcommands[index].main(argc - 1, argv + 1);
        }
    }
    const struct command command = {
        .name = "gguf",
        .usage = "COMMAND [OPTIONS] FILE.gguf...",
        .summary = "Inspects and edits GGUF files, local or remote.",
        .print_more_help = print_subcommands,
    };
    return program_main(&command, argc, argv, refuse, NULL);
}
