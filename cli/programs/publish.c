// publish: a model to a folder that is ready for the Hub.
#include "run/publish/publish.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/help.h"
#include "cli/program.h"
#include "validate/formats/formats.h"

static bool run(struct program *program, void *user) {
    struct publish_options *options = user;
    if (program->arguments.count != 1) {
        return fail(program->context->error, FAULT_USAGE,
                    "name one model: a folder, hf://org/model or a GGUF file");
    }
    options->run.source = program->arguments.items[0];
    options->run.device = program->common.device;
    options->run.threads = (int)program->common.threads;
    struct publication publication;
    if (!run_publish(program->context, options, &publication)) {
        return false;
    }
    if (program->common.json) {
        program->result = publication_json(program->context->arena, &publication);
        return true;
    }
    ranking_write_text(stdout, program->context->arena, &publication.ranking);
    puts(options->run.dry_run      ? "\nA dry run: nothing was written."
         : options->upload != NULL ? "\nThe folder is complete, and uploaded."
                                   : "\nThe folder is complete; its card is README.md.");
    return true;
}

int main(int argc, char **argv) {
    struct arena *tables = arena_create(abort);
    struct publish_options options = {0};
    const struct command command = {
        .name = "publish",
        .usage = "[OPTIONS] MODEL -o FOLDER",
        .summary = "Makes a folder for the Hub: GGUF files, their measured quality, a model card "
                   "and checksums.",
        .groups = publish_option_groups(tables, &options),
        .group_count = PUBLISH_GROUP_COUNT,
        .print_more_help = print_types,
    };
    int code = program_main(&command, argc, argv, run, &options);
    arena_destroy(tables);
    return code;
}
