#include "run/publish/ollama.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/support/pattern.h"
#include "run/file_kinds.h"
#include "run/publish/command.h"
#include "run/publish/modelfile.h"

bool ollama_check(struct context *context, const char *name, const struct outcome *outcome) {
    const struct layout *layout = &outcome->outputs->layout;
    if (!regex_matches("^[A-Za-z0-9_][A-Za-z0-9_.:/-]*$", name)) {
        return fail(context->error, FAULT_USAGE,
                    "--ollama needs a name such as my-model or my-model:q4, not '%s'", name);
    }
    if (outcome->output_count > 1 || layout->split_count > 1 || layout->big_endian ||
        kind_of_output(layout, layout->files) != FILE_MODEL) {
        return fail(context->error, FAULT_USAGE,
                    "--ollama takes a whole model, of one type, in one little-endian file");
    }
    struct text models;
    if (outcome->is_dry_run ||
        command_run(context, (const char *[]){"ollama", "list", NULL}, &models)) {
        return true;
    }
    error_append(context->error, "; --ollama needs Ollama installed, and `ollama serve` running");
    return false;
}

static void remove_later(void *path) {
    remove(path);
}

// A Modelfile cannot spell every path, so it names links that lie beside it.
static bool link_output(struct context *context, const struct output *output, const char *folder,
                        const char *name) {
    char target[PATH_MAX];
    char *link = arena_format(context->arena, "%s/%s", folder, name);
    arena_defer(context->arena, remove_later, link);
    return (realpath(output->layout.files->path, target) != NULL && symlink(target, link) == 0) ||
           fail_errno(context->error, "%s: cannot create", link);
}

static bool create(struct context *context, const char *name, const struct outcome *outcome) {
    struct arena *arena = context->arena;
    struct modelfile modelfile = {
        .model = "model.gguf",
        .projector = outcome->output_count > 1 ? "projector.gguf" : NULL,
        .metadata = &outcome->outputs->layout.plan->metadata,
    };
    char *folder = arena_string(arena, P_tmpdir "/ingot-XXXXXX");
    if (mkdtemp(folder) == NULL) {
        return fail_errno(context->error, "%s: cannot create", folder);
    }
    char *path = arena_format(arena, "%s/Modelfile", folder);
    arena_defer(arena, remove_later, folder);
    arena_defer(arena, remove_later, path);
    if (!prompt_format_find(context, modelfile.metadata, &modelfile.format) ||
        !link_output(context, &outcome->outputs[0], folder, modelfile.model) ||
        (modelfile.projector != NULL &&
         !link_output(context, &outcome->outputs[1], folder, modelfile.projector))) {
        return false;
    }
    FILE *out = fopen(path, "we");
    if (out != NULL) {
        modelfile_write(out, arena, &modelfile);
    }
    return ((out != NULL && fclose(out) == 0) ||
            fail_errno(context->error, "%s: cannot write", path)) &&
           command_run(context, (const char *[]){"ollama", "create", name, "-f", path, NULL}, NULL);
}

bool ollama_create(struct context *context, const char *name, const struct outcome *outcome) {
    if (outcome->is_dry_run) {
        return true;
    }
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    bool ok = create(&own, name, outcome);
    arena_destroy(own.arena);
    if (ok) {
        note(context->listener, NOTE_NOTICE, "try it with: ollama run %s", name);
    }
    return ok || fail_within(context->error, "%s is written, but Ollama does not have it",
                             outcome->outputs->layout.files->path);
}
