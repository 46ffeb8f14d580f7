// publish: a model to a folder that is ready for the Hub.
#include "run/publish/publish.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/help.h"
#include "cli/program.h"
#include "core/support/json.h"

#define FIELD(name) offsetof(struct publish_options, name)

static const struct option own_options[] = {
    {"--outdir", 'o', OPTION_STRING, FIELD(run.output), "FOLDER", "The folder to make."},
    {"--outtype", 0, OPTION_STRING, FIELD(run.types), "TYPES", "Default: " USUAL_TYPES "."},
    {"--base-model", 0, OPTION_STRING, FIELD(base_model), "REPO",
     "The Hub repo that a local model came from, for the card."},
    {"--kld", 0, OPTION_STRING, FIELD(kld), "TEXT",
     "Measure the divergence on this text, in place of Ingot's own."},
    {"--kld-chunks", 0, OPTION_COUNT, FIELD(kld_chunks), "N",
     "Use at most N chunks of 512 tokens (default 16)."},
    {"--no-kld", 0, OPTION_FLAG, FIELD(no_kld), NULL, "Do not run the files."},
    {"--upload", 0, OPTION_STRING, FIELD(upload), "REPO",
     "Then send the files to this private Hub repo, with hf."},
    {"--public", 0, OPTION_FLAG, FIELD(is_public), NULL, "Let that repo be public."},
    {0},
};

static void print_table(const struct publish_options *options,
                        const struct publication *publication) {
    printf("%-8s %10s %10s  %s\n", "type", "size", "divergence", "advice");
    for (size_t index = 0; index < publication->edition_count; index++) {
        const struct edition *edition = &publication->editions[index];
        printf("%-8s %10s ", edition->type, size_text(edition->bytes).text);
        if (edition->behaviour == NULL) {
            printf("%10s", "-");
        } else {
            printf("%10.4f", edition->behaviour->mean_divergence.value);
        }
        printf("  %s%s\n", edition == publication->recommended ? "Recommended. " : "",
               edition->advice);
    }
    puts(options->run.dry_run      ? "\nA dry run: nothing was written."
         : options->upload != NULL ? "\nThe folder is complete, and uploaded."
                                   : "\nThe folder is complete; its card is README.md.");
}

static cJSON *publication_json(struct arena *arena, const struct publication *publication) {
    cJSON *report = json_new_object(arena);
    json_add_integer(report, "version", 1);
    cJSON *models = cJSON_AddArrayToObject(report, "models");
    for (size_t index = 0; index < publication->edition_count; index++) {
        const struct edition *edition = &publication->editions[index];
        cJSON *entry = json_add_object(models);
        json_add_text(arena, entry, "type", edition->type);
        json_add_text(arena, entry, "file", edition->file);
        json_add_integer(entry, "bytes", (int64_t)edition->bytes);
        cJSON_AddItemToObject(entry, "divergence",
                              edition->behaviour == NULL
                                  ? cJSON_CreateNull()
                                  : cJSON_CreateNumber(edition->behaviour->mean_divergence.value));
        cJSON_AddBoolToObject(entry, "recommended", edition == publication->recommended);
    }
    cJSON_AddItemToObject(
        report, "files",
        cJSON_CreateStringArray(publication->files.items, (int)publication->files.count));
    return report;
}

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
    } else {
        print_table(options, &publication);
    }
    return true;
}

int main(int argc, char **argv) {
    struct arena *tables = arena_create(abort);
    struct publish_options options = {0};
    const struct option_group groups[] = {
        {"What to make", own_options, &options},
        {"Conversion", publish_run_options(tables, conversion_option_table),
         &options.run.conversion},
        {"Quantization", publish_run_options(tables, recipe_option_table), &options.run},
        {"Output", publish_run_options(tables, output_option_table), &options.run},
    };
    const struct command command = {
        .name = "publish",
        .usage = "[OPTIONS] MODEL -o FOLDER",
        .summary = "Makes a folder for the Hub: GGUF files, their measured quality, a model card "
                   "and checksums.",
        .groups = groups,
        .group_count = COUNT_OF(groups),
        .print_more_help = print_types,
    };
    int code = program_main(&command, argc, argv, run, &options);
    arena_destroy(tables);
    return code;
}
