// family_check FILE.gguf: prints each misfit between a file and its family's tables.
#include <stdio.h>

#include "cli/program.h"
#include "convert/families/check.h"
#include "run/open.h"

static void print_misfit(void *user, const struct misfit *misfit) {
    (void)user;
    puts(misfit->message);
}

static bool run(struct program *program, void *user) {
    (void)user;
    for (size_t index = 0; index < program->arguments.count; index++) {
        struct model model = {0};
        if (!open_gguf(program->context, program->arguments.items[index], &model)) {
            return false;
        }
        family_check(program->context, &model, print_misfit, NULL);
    }
    return true;
}

int main(int argc, char **argv) {
    const struct command command = {.name = "family_check", .usage = "FILE.gguf...", .summary = ""};
    return program_main(&command, argc, argv, run, NULL);
}
