#include "run/publish/upload.h"

#include <fnmatch.h>

#include "core/support/json.h"
#include "run/publish/command.h"
#include "run/publish/staging.h"

bool upload_check(struct context *context, const struct publish_options *options) {
    if (options->upload == NULL) {
        return !options->is_public ||
               fail(context->error, FAULT_USAGE, "--public goes with --upload REPO");
    }
    if (!is_repo_name(options->upload) || fnmatch("*/*", options->upload, 0) != 0) {
        return fail(context->error, FAULT_USAGE,
                    "--upload needs a repo such as you/model-GGUF, not '%s'", options->upload);
    }
    struct text account;
    if (options->run.dry_run ||
        command_run(context, (const char *[]){"hf", "auth", "whoami", NULL}, &account)) {
        return true;
    }
    error_append(context->error,
                 "; --upload needs `pip install huggingface_hub` and `hf auth login`");
    return false;
}

// `hf upload --private` says nothing if the repo is there already and public, so this asks.
static bool make_private_repo(struct context *context, const char *repo) {
    const char *create[] = {"hf", "repos", "create", repo, "--private", "--exist-ok", NULL};
    const char *ask[] = {"hf", "models", "info", repo, "--expand", "private", "--json", NULL};
    struct text answer;
    if (!command_run(context, create, &answer) || !command_run(context, ask, &answer)) {
        return false;
    }
    const cJSON *facts = json_parse(context, "the answer of hf models info", answer);
    return facts != NULL && (cJSON_IsTrue(json_get(facts, "private")) ||
                             fail(context->error, FAULT_USAGE,
                                  "%s is a public repo; add --public, or name another", repo));
}

bool upload(struct context *context, const struct publish_options *options,
            const struct string_list *files) {
    struct arena *arena = context->arena;
    const char *folder = options->run.output;
    const char *start[] = {"hf",
                           "upload",
                           options->upload,
                           *folder == '-' ? arena_format(arena, "./%s", folder) : folder,
                           ".",
                           options->is_public ? "--no-private" : "--private",
                           arena_format(arena, "--include=%s", SUMS_NAME)};
    const char **words = arena_new(arena, const char *, COUNT_OF(start) + files->count + 1);
    for (size_t index = 0; index < COUNT_OF(start); index++) {
        words[index] = start[index];
    }
    // No name holds a wildcard.
    for (size_t index = 0; index < files->count; index++) {
        words[COUNT_OF(start) + index] = arena_format(arena, "--include=%s", files->items[index]);
    }
    return ((options->is_public || make_private_repo(context, options->upload)) &&
            command_run(context, words, NULL)) ||
           fail_within(context->error, "%s is complete, but is not uploaded", folder);
}
