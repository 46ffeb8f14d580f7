#include "run/publish/options.h"

#include <string.h>

#include "core/support/pattern.h"

#define FIELD(name) offsetof(struct publish_options, name)

static const struct option own_options[] = {
    {"--outdir", 'o', OPTION_STRING, FIELD(run.output), "FOLDER", "The folder to make."},
    {"--outtype", 0, OPTION_STRING, FIELD(run.types), "TYPES", "Default: " USUAL_TYPES "."},
    {"--base-model", 0, OPTION_STRING, FIELD(run.conversion.source_repo), "REPO",
     "The Hub repo that a local model came from."},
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

static const struct option *rows_that_apply(struct arena *arena, const struct option *table) {
    // These would make something that is not the whole model, or a file of their own.
    static const char left_out[] =
        " --mmproj --vocab-only --mtp --prune-layers --part --bigendian --ollama --save-imatrix "
        "--save-tensor-types ";
    struct option *rows = NULL;
    size_t count = 0;
    for (; table->name != NULL; table++) {
        if (strstr(left_out, arena_format(arena, " %s ", table->name)) == NULL) {
            *arena_push(arena, rows, count) = *table;
        }
    }
    *arena_push(arena, rows, count) = (struct option){0};
    return rows;
}

const struct option_group *publish_option_groups(struct arena *arena,
                                                 struct publish_options *options) {
    const struct option_group groups[PUBLISH_GROUP_COUNT] = {
        {"What to make", own_options, options},
        {"Conversion", rows_that_apply(arena, conversion_option_table), &options->run.conversion},
        {"Quantization", rows_that_apply(arena, recipe_option_table), &options->run},
        {"Output", rows_that_apply(arena, output_option_table), &options->run},
    };
    return arena_copy(arena, groups, sizeof groups);
}

bool is_repo_name(const char *name) {
    return regex_matches("^[A-Za-z0-9_][A-Za-z0-9_.-]*(/[A-Za-z0-9_][A-Za-z0-9_.-]*)?$", name);
}

bool publish_options_check(struct context *context, const struct publish_options *options) {
    const char *repo = options->run.conversion.source_repo;
    if (options->run.output == NULL || *options->run.output == '\0') {
        return fail(context->error, FAULT_USAGE, "name the folder to make, with -o FOLDER");
    }
    if (repo != NULL && !is_repo_name(repo)) {
        return fail(context->error, FAULT_USAGE,
                    "--base-model needs a Hub repo such as org/model, not '%s'", repo);
    }
    if (options->no_kld && (options->kld != NULL || options->kld_chunks > 0)) {
        return fail(context->error, FAULT_USAGE, "--no-kld excludes --kld and --kld-chunks");
    }
    return true;
}
