// `gguf split` and `gguf merge`.
#include <stdio.h>

#include "cli/gguf/commands.h"
#include "cli/gguf/values.h"
#include "gguf/writer.h"
#include "remote/check/receipt.h"
#include "run/claims.h"
#include "run/open.h"

#define DEFAULT_SPLIT_TENSORS 128

struct split_options {
    struct layout_options layout;
    int64_t max_tensors;
    bool dry_run;
    bool split;
    bool merge;
};

#define FIELD(name) offsetof(struct split_options, name)

static const struct option split_options[] = {
    {"--split-max-tensors", 0, OPTION_COUNT, FIELD(max_tensors), "N", "Default: 128."},
    {"--split-max-size", 0, OPTION_SIZE, FIELD(layout.split_max_bytes), "SIZE",
     "At most this much tensor data in a file, such as 48G."},
    {"--no-tensor-first-split", 0, OPTION_FLAG, FIELD(layout.no_tensor_first_split), NULL,
     "Keep the first file for metadata alone."},
    {"--split", 0, OPTION_FLAG, FIELD(split), NULL, "The default."},
    {"--merge", 0, OPTION_FLAG, FIELD(merge), NULL, "The same as 'gguf merge'."},
    {0},
};

static const struct option shared_options[] = {
    {"--dry-run", 0, OPTION_FLAG, FIELD(dry_run), NULL, "List the files; write nothing."},
    {0},
};

static bool settle_options(struct split_options *options, struct error *error) {
    struct layout_options *layout = &options->layout;
    int limit_count = (options->max_tensors > 0) + (layout->split_max_bytes > 0);
    if (options->merge) {
        return (limit_count == 0 && !options->split && !layout->no_tensor_first_split) ||
               fail(error, FAULT_USAGE, "--merge takes none of the options for splitting");
    }
    layout->split_max_tensors =
        limit_count == 0 ? DEFAULT_SPLIT_TENSORS : (size_t)options->max_tensors;
    layout->always_numbered = true;
    return limit_count <= 1 ||
           fail(error, FAULT_USAGE, "give only one of --split-max-size and --split-max-tensors");
}

static bool write_files(struct program *program, const struct model *model, struct output *output) {
    if (!receipts_check(program->context, model)) {
        return false;
    }
    struct meter meter = task_begin(program->context->listener, "Copying");
    struct write_options options = {
        .device = device_open(program->context, "cpu", NULL),
        .threads = (int)program->common.threads,
        .is_copy = true,
        .progress = meter.update,
        .progress_user = meter.user,
    };
    bool ok = options.device != NULL && gguf_write(program->context, model, output, 1, &options);
    task_end(program->context->listener);
    return ok;
}

static void list_files(struct program *program, const struct layout *layout) {
    struct arena *arena = program->context->arena;
    cJSON *document = document_start(arena);
    cJSON *files = cJSON_AddArrayToObject(document, "files");
    for (const struct file_layout *file = layout->files; file < layout->files + layout->file_count;
         file++) {
        cJSON *item = json_add_object(files);
        json_add_text(arena, item, "path", file->path);
        json_add_integer(item, "tensors", (int64_t)file->tensor_count);
        json_add_integer(item, "bytes", (int64_t)file->size);
        if (!program->common.json) {
            printf("%s: %zu tensors, %s\n", text_printable(arena, text_of(file->path)),
                   file->tensor_count, size_text(file->size).text);
        }
    }
    program->result = document;
}

static bool run(struct program *program, void *user) {
    struct split_options *options = user;
    struct context *context = program->context;
    if (program->arguments.count != 2) {
        return fail(context->error, FAULT_USAGE, "name the input and the output");
    }
    struct model model;
    if (!settle_options(options, context->error) ||
        !open_gguf(context, program->arguments.items[0], &model)) {
        return false;
    }
    struct plan plan = plan_copy(context->arena, &model);
    struct output output = {0};
    if (!gguf_lay_out(context, &plan, program->arguments.items[1], &options->layout,
                      &output.layout)) {
        return false;
    }
    struct claims claims = {0};
    if (!options->dry_run) {
        claims_add_layout(context->arena, &claims, &output.layout, NAME_CHOSEN);
        if (!claims_check(context, &claims, &model) || !write_files(program, &model, &output)) {
            return false;
        }
    }
    claims_remove_old_sets(context, &claims, &model);
    list_files(program, &output.layout);
    return true;
}

int split_main(int argc, char **argv) {
    struct split_options options = {0};
    const struct option_group groups[] = {
        {"Splitting", split_options, &options},
        {"Output", shared_options, &options},
    };
    const struct command command = {
        .name = "gguf split",
        .usage = "[OPTIONS] IN.gguf PREFIX",
        .summary = "Splits a file, or a split set, into PREFIX-00001-of-0000N.gguf and so on.",
        .groups = groups,
        .group_count = COUNT_OF(groups),
        .copies_source = true,
    };
    return program_main(&command, argc, argv, run, &options);
}

int merge_main(int argc, char **argv) {
    struct split_options options = {.merge = true};
    const struct command command = {
        .name = "gguf merge",
        .usage = "[OPTIONS] FIRST-SPLIT.gguf OUT.gguf",
        .summary = "Joins a split set into one file.",
        .groups = &(struct option_group){"Output", shared_options, &options},
        .group_count = 1,
        .copies_source = true,
    };
    return program_main(&command, argc, argv, run, &options);
}
