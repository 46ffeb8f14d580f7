// convert: a Hugging Face checkpoint to GGUF files, with the flags of convert_hf_to_gguf.py.
#include <stdio.h>
#include <string.h>

#include "cli/help.h"
#include "cli/produce.h"
#include "convert/families/family.h"
#include "quantize/recipes.h"

struct flags {
    struct run_options run;
    bool lists_models;
};

#define FIELD(name) offsetof(struct flags, name)

static const struct option own_options[] = {
    {"--outfile", 'o', OPTION_STRING, FIELD(run.output), "PATH",
     "a file, in which {ftype} stands for the type, or a folder"},
    {"--outtype", 0, OPTION_STRING, FIELD(run.types), "TYPES",
     "one type, or several with commas (default: auto)"},
    {"--print-supported-models", 0, OPTION_FLAG, FIELD(lists_models), NULL,
     "list the model classes that can be converted"},
    {0},
};

static void list_models(const struct program *program) {
    struct arena *arena = program->context->arena;
    cJSON *report = json_new_object(arena);
    cJSON *list = cJSON_AddArrayToObject(report, "families");
    for (const struct family *const *family = families; *family != NULL; family++) {
        cJSON *entry = json_add_object(list);
        cJSON_AddStringToObject(entry, "name", (*family)->title);
        cJSON_AddStringToObject(entry, "architecture", (*family)->architecture);
        cJSON *classes = cJSON_AddArrayToObject(entry, "classes");
        char *rest = arena_string(arena, (*family)->classes);
        for (const char *name = strsep(&rest, " "); name != NULL; name = strsep(&rest, " ")) {
            cJSON_AddItemToArray(classes, cJSON_CreateString(name));
            if (!program->common.json) {
                printf("%-44s %-16s %s\n", name, (*family)->architecture, (*family)->title);
            }
        }
    }
    if (program->common.json) {
        puts(json_print(arena, report));
    }
}

static bool run(struct program *program, void *user) {
    struct flags *flags = user;
    if (flags->lists_models) {
        list_models(program);
        return true;
    }
    if (program->arguments.count == 2 && recipe_find(program->arguments.items[1]) != NULL) {
        return fail(program->context->error, FAULT_USAGE,
                    "the type is an option here: write --outtype %s", program->arguments.items[1]);
    }
    if (program->arguments.count != 1) {
        return fail(program->context->error, FAULT_USAGE,
                    "name one model: a folder, or with --remote a Hub repo");
    }
    flags->run.source = program->arguments.items[0];
    return produce(program, &flags->run);
}

int main(int argc, char **argv) {
    struct flags flags = {.run = {.is_conversion = true, .types = "auto"}};
    const struct option_group groups[] = {
        {"What to make", own_options, &flags},
        {"Conversion", conversion_option_table, &flags.run.conversion},
        {"Quantization", recipe_option_table, &flags.run},
        {"Output", output_option_table, &flags.run},
    };
    const struct command command = {
        .name = "convert",
        .usage = "[OPTIONS] MODEL",
        .summary = "Converts a Hugging Face checkpoint, in a folder or on the Hub, to GGUF.",
        .groups = groups,
        .group_count = COUNT_OF(groups),
        .print_more_help = print_types,
    };
    return program_main(&command, argc, argv, run, &flags);
}
