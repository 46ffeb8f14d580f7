#include "run/source.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "convert/containers/shards.h"
#include "convert/lora/adapter.h"
#include "convert/lora/origin.h"
#include "convert/lora/settings.h"
#include "core/support/pattern.h"
#include "remote/names.h"
#include "remote/remote.h"
#include "run/open.h"
#include "run/provenance.h"

static bool check_usage(const struct convert_options *options, struct error *error) {
    if (options->prediction_only && options->no_prediction) {
        return fail(error, FAULT_USAGE, "--mtp and --no-mtp exclude each other");
    }
    if (options->projector && (options->vocabulary_only || options->prediction_only)) {
        return fail(error, FAULT_USAGE, "a projector has no vocabulary and no prediction layers");
    }
    return true;
}

// An adapter's config may lead to a Hub repo, or to a folder if the adapter is local too; never to
// another address.
static struct folder *open_base(struct context *context, const struct conversion_options *flags,
                                struct folder *adapter, bool is_local) {
    if (flags->base_repo != NULL || flags->base != NULL) {
        bool is_repo = flags->base_repo != NULL;
        return open_folder(context, is_repo ? flags->base_repo : flags->base, is_repo);
    }
    if (flags->merges && !adapter_is_in(adapter) && shards_exist(adapter, WEIGHTS_MODEL)) {
        return adapter;
    }
    struct adapter_origin origin;
    if (!adapter_origin_read(context, adapter, &origin)) {
        return NULL;
    }
    const char *name = origin.name;
    if (name == NULL) {
        error_set(context->error, FAULT_USAGE, "%s: %s names no base model; give it with --base",
                  adapter->name, LORA_CONFIG_FILE);
        return NULL;
    }
    bool is_folder = is_local && !is_remote_name(name) && is_directory(name);
    if (!is_folder && (!is_safe_path(name) || strchr(name, ':') != NULL)) {
        error_set(context->error, FAULT_USAGE,
                  "%s: its base model %s is not here; name it with --base", adapter->name, name);
        return NULL;
    }
    if (!is_folder) {
        // In a name, a revision's slashes would begin a subfolder.
        const char *revision = origin.revision != NULL && strchr(name, '@') == NULL
                                   ? text_replace(context->arena, origin.revision, "/", "%2F")
                                   : NULL;
        name = revision == NULL ? arena_format(context->arena, "hf://%s", name)
                                : arena_format(context->arena, "hf://%s@%s", name, revision);
    }
    note(context->listener, NOTE_NOTICE, "the adapter's base is %s", name);
    struct folder *base = open_folder(context, name, false);
    if (base == NULL) {
        error_append(context->error, "; or name the base model with --base");
    }
    return base;
}

// The types of llama.cpp's own converter of adapters.
static bool are_adapter_types(struct arena *arena, const char *types) {
    char *rest = arena_string(arena, types);
    for (const char *type = strsep(&rest, ","); type != NULL; type = strsep(&rest, ",")) {
        if (!regex_matches("^ *([Aa][Uu][Tt][Oo]|[Ff]32|[Bb]?[Ff]16|[Qq]8_0) *$", type)) {
            return false;
        }
    }
    return true;
}

static bool check_adapter_usage(struct context *context, const struct run_options *run,
                                const struct folder *adapter) {
    const struct conversion_options *flags = &run->conversion;
    if (flags->lora != NULL) {
        return fail(context->error, FAULT_USAGE,
                    "with --lora, name the base model, and leave out --base and --merge: convert "
                    "BASE --lora ADAPTER");
    }
    if (flags->merges) {
        return true;
    }
    if (flags->convert.projector || flags->convert.vocabulary_only || has_size_target(run) ||
        !are_adapter_types(context->arena, run->types)) {
        return fail(context->error, FAULT_USAGE,
                    "%s is an adapter, and these options are for a whole model; add --merge to "
                    "make one. A GGUF adapter can be f32, f16, bf16 or q8_0",
                    adapter->name);
    }
    note(context->listener, NOTE_NOTICE,
         "%s is an adapter, so the file is one too, for llama.cpp's --lora; for a whole model, add "
         "--merge",
         adapter->name);
    return true;
}

// A name that is no folder here is a Hub repo.
static struct folder *open_tokenizer(struct context *context, const char *name) {
    const char *slash = strchr(name, '/');
    const bool is_repo = access(name, F_OK) != 0 && is_safe_path(name) && slash != NULL &&
                         strchr(slash + 1, '/') == NULL;
    return open_folder(context, name, is_repo);
}

static bool read_checkpoint(struct context *context, const struct run_options *run,
                            struct folder *folder, struct model *model) {
    const struct conversion_options *flags = &run->conversion;
    struct convert_options *options = arena_copy(context->arena, &flags->convert, sizeof *options);
    if ((flags->metadata != NULL &&
         (options->card_overrides = open_bytes(context, flags->metadata)) == NULL) ||
        (flags->tokenizer != NULL &&
         (options->tokenizer = open_tokenizer(context, flags->tokenizer)) == NULL)) {
        return false;
    }
    if (flags->base != NULL || flags->base_repo != NULL || flags->merges || adapter_is_in(folder)) {
        struct folder *adapter = folder;
        const bool is_local = !flags->is_remote && !is_remote_name(run->source);
        if (!check_adapter_usage(context, run, adapter) ||
            (folder = open_base(context, flags, adapter, is_local)) == NULL) {
            return false;
        }
        if (!flags->merges) {
            return adapter_convert(context, adapter, folder, options, model);
        }
        options->checkpoint.lora = adapter;
    } else if (flags->lora != NULL &&
               (options->checkpoint.lora = open_folder(context, flags->lora, false)) == NULL) {
        return false;
    }
    options->keeps_types = strcasecmp(run->types, "auto") == 0;
    return convert_model(context, folder, options, model);
}

static bool open_model(struct context *context, const struct run_options *options,
                       struct source *source) {
    if (!options->is_conversion) {
        return open_gguf(context, options->source, &source->model);
    }
    if (!check_usage(&options->conversion.convert, context->error)) {
        return false;
    }
    source->folder = open_folder(context, options->source, options->conversion.is_remote);
    return source->folder != NULL &&
           read_checkpoint(context, options, source->folder, &source->model);
}

bool source_open(struct context *context, const struct run_options *options,
                 struct source *source) {
    *source = (struct source){0};
    if (!open_model(context, options, source)) {
        return false;
    }
    if (options->conversion.records_provenance) {
        provenance_record(context->arena, &source->model, source->folder,
                          options->conversion.source_repo);
    }
    return true;
}
