// convert: a Hugging Face checkpoint to GGUF files, with the flags of convert_hf_to_gguf.py.
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/produce.h"
#include "convert/card/card.h"
#include "convert/convert.h"
#include "convert/families/family.h"
#include "convert/lora/adapter.h"
#include "library/open.h"
#include "remote/names.h"
#include "remote/remote.h"

struct flags {
    struct convert_options convert;
    struct produce_options produce;
    const char *outfile;
    const char *outtype;
    const char *metadata;
    const char *lora;
    const char *base;
    const char *base_repo;
    bool is_remote;
    bool lists_models;
    bool ignored;
};

#define FIELD(name) offsetof(struct flags, name)

static const struct option source_options[] = {
    {"--remote", 0, OPTION_FLAG, FIELD(is_remote), NULL,
     "MODEL is a Hub repo, org/model[@revision]"},
    {"--outfile", 'o', OPTION_STRING, FIELD(outfile), "PATH",
     "a file, in which {ftype} stands for the type, or a folder"},
    {"--outtype", 0, OPTION_STRING, FIELD(outtype), "TYPES",
     "one type, or several with commas (default: auto)"},
    {"--lora", 0, OPTION_STRING, FIELD(lora), "ADAPTER", "merge this PEFT adapter into MODEL"},
    {"--base", 0, OPTION_STRING, FIELD(base), "BASE",
     "if MODEL is an adapter: its base (default: the one that it names)"},
    {"--base-model-id", 0, OPTION_STRING, FIELD(base_repo), "REPO", "the same as --base hf://REPO"},
    {"--mmproj", 0, OPTION_FLAG, FIELD(convert.projector), NULL,
     "convert the vision or audio projector"},
    {"--vocab-only", 0, OPTION_FLAG, FIELD(convert.vocabulary_only), NULL,
     "write the keys and the tokenizer, and no tensors"},
    {"--mtp", 0, OPTION_FLAG, FIELD(convert.prediction_only), NULL,
     "convert only the multi-token prediction layers"},
    {"--no-mtp", 0, OPTION_FLAG, FIELD(convert.no_prediction), NULL,
     "leave out the multi-token prediction layers"},
    {"--no-nextn", 0, OPTION_FLAG, FIELD(convert.no_prediction), NULL, "the same as --no-mtp"},
    {"--mistral-format", 0, OPTION_FLAG, FIELD(convert.checkpoint.mistral_format), NULL,
     "read params.json and consolidated*.safetensors"},
    {"--fuse-gate-up-exps", 0, OPTION_FLAG, FIELD(convert.fuse_experts), NULL,
     "store the experts' gate and up matrices as one tensor"},
    {"--sentence-transformers-dense-modules", 0, OPTION_FLAG, FIELD(convert.dense_modules), NULL,
     "include an embedding model's dense modules"},
    {"--model-name", 0, OPTION_STRING, FIELD(convert.model_name), "NAME",
     "the name that the file records"},
    {"--metadata", 0, OPTION_STRING, FIELD(metadata), "FILE",
     "a JSON file that overrides the model card"},
    {"--pre-tokenizer", 0, OPTION_STRING, FIELD(convert.pre_tokenizer), "NAME",
     "use this one of llama.cpp's pre-tokenizers"},
    {"--print-supported-models", 0, OPTION_FLAG, FIELD(lists_models), NULL,
     "list the model classes that can be converted"},
    {"--no-lazy", 0, OPTION_FLAG, FIELD(ignored), NULL, "accepted; changes nothing"},
    {"--use-temp-file", 0, OPTION_FLAG, FIELD(ignored), NULL, "accepted; changes nothing"},
    {"--disable-mistral-community-chat-template", 0, OPTION_FLAG, FIELD(ignored), NULL,
     "accepted; changes nothing"},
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

static bool is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

// As llama.cpp's converter names it: beside a local model, and here for a remote one.
static const char *output_name(struct arena *arena, const struct flags *flags, const char *source,
                               const struct folder *folder, const struct model *model) {
    if (flags->outfile != NULL && !is_directory(flags->outfile) &&
        !ends_with(flags->outfile, "/")) {
        return flags->outfile;
    }
    const char *prefix = flags->convert.projector         ? "mmproj-"
                         : flags->convert.prediction_only ? "mtp-"
                                                          : "";
    bool is_remote = flags->is_remote || is_remote_name(source);
    if (flags->outfile == NULL && is_remote && folder->repo_id != NULL) {
        return arena_format(arena, "%s%s-%s.gguf", prefix,
                            text_replace(arena, folder->repo_id, "/", "-"),
                            flags->convert.vocabulary_only ? "vocab" : "{ftype}");
    }
    const char *directory = flags->outfile != NULL ? flags->outfile : is_remote ? "." : source;
    return arena_format(arena, "%s%s%s%s", directory, ends_with(directory, "/") ? "" : "/", prefix,
                        card_file_name(arena, model, flags->convert.vocabulary_only));
}

static bool check_usage(const struct program *program, const struct convert_options *options) {
    struct error *error = program->context->error;
    if (program->arguments.count != 1) {
        return fail(error, FAULT_USAGE, "name one model: a folder, or with --remote a Hub repo");
    }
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
static struct folder *open_base(struct context *context, const struct flags *flags,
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

static bool read_model(struct context *context, struct flags *flags, const char *source,
                       struct folder *folder, struct model *model) {
    struct convert_options *options = &flags->convert;
    bool has_base = flags->base != NULL || flags->base_repo != NULL;
    if (has_base || adapter_is_in(folder)) {
        if (flags->lora != NULL || options->projector || options->vocabulary_only) {
            return fail(context->error, FAULT_USAGE,
                        "an adapter is converted without --lora, --mmproj and --vocab-only; to "
                        "merge it, run: convert BASE --lora ADAPTER");
        }
        struct folder *base =
            open_base(context, flags, folder, !flags->is_remote && !is_remote_name(source));
        return base != NULL && adapter_convert(context, folder, base, options, model);
    }
    if (flags->lora != NULL &&
        (options->checkpoint.lora = open_folder(context, flags->lora, false)) == NULL) {
        return false;
    }
    options->keeps_types = strcasecmp(flags->outtype, "auto") == 0;
    return convert_model(context, folder, options, model);
}

static bool run(struct program *program, void *user) {
    struct flags *flags = user;
    struct context *context = program->context;
    if (flags->lists_models) {
        list_models(program);
        return true;
    }
    if (!check_usage(program, &flags->convert)) {
        return false;
    }
    const struct production *production = produce_prepare(program, &flags->produce, flags->outtype);
    if (production == NULL) {
        return false;
    }
    if (flags->metadata != NULL) {
        flags->convert.card_overrides = open_bytes(context, flags->metadata);
        if (flags->convert.card_overrides == NULL) {
            return false;
        }
    }
    const char *source = program->arguments.items[0];
    struct folder *folder = open_folder(context, source, flags->is_remote);
    struct model model = {0};
    return folder != NULL && read_model(context, flags, source, folder, &model) &&
           produce(program, production, &model,
                   output_name(context->arena, flags, source, folder, &model));
}

int main(int argc, char **argv) {
    struct flags flags = {.produce = {.is_conversion = true}, .outtype = "auto"};
    const struct option_group groups[] = {
        {"Conversion", source_options, &flags},
        {"Quantization", recipe_option_table, &flags.produce},
        {"Output", output_option_table, &flags.produce},
    };
    const struct command command = {
        .name = "convert",
        .usage = "[OPTIONS] MODEL",
        .summary = "Converts a Hugging Face checkpoint, in a folder or on the Hub, to GGUF.",
        .groups = groups,
        .group_count = COUNT_OF(groups),
        .print_more_help = produce_print_types,
    };
    return program_main(&command, argc, argv, run, &flags);
}
