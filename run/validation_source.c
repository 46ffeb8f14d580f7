#include "run/validation_source.h"

#include <string.h>

#include "run/open.h"

struct source_variant {
    struct convert_options options;
    const struct model *model;
};

bool validation_source_open(struct context *context, const struct validation_options *options,
                            struct validation_source *source) {
    if (options->source != NULL) {
        *source = (struct validation_source){options->source->name, .gguf = options->source};
        return true;
    }
    if (names_gguf(options->against)) {
        struct model *model = arena_new(context->arena, struct model, 1);
        bool is_open = open_gguf(context, options->against, model);
        *source = (struct validation_source){model->name, .gguf = model};
        return is_open;
    }
    struct folder *checkpoint = open_folder(context, options->against, false);
    if (checkpoint == NULL) {
        return false;
    }
    *source = (struct validation_source){checkpoint->name, .checkpoint = checkpoint};
    return (options->lora == NULL ||
            (source->lora = open_folder(context, options->lora, false)) != NULL) &&
           (options->tokenizer == NULL ||
            (source->tokenizer = open_folder(context, options->tokenizer, false)) != NULL);
}

static bool has_tensor_like(const struct model *model, const char *part) {
    for (size_t index = 0; index < model->tensor_count; index++) {
        if (strstr(model->tensors[index].name, part) != NULL) {
            return true;
        }
    }
    return false;
}

// The options that the file was evidently converted with.
static struct convert_options options_like(const struct validation_source *source,
                                           const struct model *file) {
    struct convert_options options = {
        .checkpoint.lora = source->lora,
        .tokenizer = source->tokenizer,
        .accepts_differences = true,
    };
    if (file != NULL) {
        const char *architecture = metadata_string(&file->metadata, "general.architecture", "");
        options.vocabulary_only = file->tensor_count == 0;
        options.projector = equals(architecture, "clip");
        options.prediction_only =
            has_tensor_like(file, ".nextn.") && !has_tensor_like(file, "blk.0.");
        options.fuse_experts = has_tensor_like(file, ".ffn_gate_up_exps.");
        options.dense_modules = model_tensor(file, "dense_2.weight") != NULL;
    }
    return options;
}

static bool are_alike(const struct convert_options *a, const struct convert_options *b) {
    return a->vocabulary_only == b->vocabulary_only && a->projector == b->projector &&
           a->prediction_only == b->prediction_only && a->fuse_experts == b->fuse_experts &&
           a->dense_modules == b->dense_modules;
}

const struct model *validation_source_for(struct context *context, struct validation_source *source,
                                          const struct model *file) {
    if (source->gguf != NULL) {
        return source->gguf;
    }
    struct model *model = arena_new(context->arena, struct model, 1);
    struct source_variant variant = {options_like(source, file), model};
    for (size_t index = 0; index < source->variant_count; index++) {
        if (are_alike(&source->variants[index].options, &variant.options)) {
            return source->variants[index].model;
        }
    }
    if (!convert_model(context, source->checkpoint, &variant.options, model)) {
        return NULL;
    }
    *arena_push(context->arena, source->variants, source->variant_count) = variant;
    return model;
}
