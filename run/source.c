#include "run/source.h"

#include <string.h>
#include <strings.h>

#include "convert/lora/adapter.h"
#include "remote/names.h"
#include "remote/remote.h"
#include "run/open.h"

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
    const char *name = adapter_base_name(context, adapter);
    if (name == NULL) {
        return NULL;
    }
    bool is_folder = is_local && !is_remote_name(name) && is_directory(name);
    if (!is_folder && (!is_safe_path(name) || strchr(name, ':') != NULL)) {
        error_set(context->error, FAULT_USAGE,
                  "%s: its base model %s is not here; name it with --base", adapter->name, name);
        return NULL;
    }
    name = is_folder ? name : arena_format(context->arena, "hf://%s", name);
    note(context->listener, NOTE_NOTICE, "the adapter's base is %s", name);
    struct folder *base = open_folder(context, name, false);
    if (base == NULL) {
        error_append(context->error, "; or name the base model with --base");
    }
    return base;
}

static bool read_checkpoint(struct context *context, const struct run_options *run,
                            struct folder *folder, struct model *model) {
    const struct conversion_options *flags = &run->conversion;
    struct convert_options *options = arena_copy(context->arena, &flags->convert, sizeof *options);
    if (flags->metadata != NULL &&
        (options->card_overrides = open_bytes(context, flags->metadata)) == NULL) {
        return false;
    }
    bool has_base = flags->base != NULL || flags->base_repo != NULL;
    if (has_base || adapter_is_in(folder)) {
        if (flags->lora != NULL || options->projector || options->vocabulary_only) {
            return fail(context->error, FAULT_USAGE,
                        "an adapter is converted without --lora, --mmproj and --vocab-only; to "
                        "merge it, run: convert BASE --lora ADAPTER");
        }
        struct folder *base =
            open_base(context, flags, folder, !flags->is_remote && !is_remote_name(run->source));
        return base != NULL && adapter_convert(context, folder, base, options, model);
    }
    if (flags->lora != NULL &&
        (options->checkpoint.lora = open_folder(context, flags->lora, false)) == NULL) {
        return false;
    }
    options->keeps_types = strcasecmp(run->types, "auto") == 0;
    return convert_model(context, folder, options, model);
}

bool source_open(struct context *context, const struct run_options *options,
                 struct source *source) {
    *source = (struct source){0};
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
