#include "convert/convert.h"

#include <string.h>

#include "convert/card/card.h"
#include "convert/families/engine/choose.h"
#include "convert/families/engine/expression.h"
#include "convert/families/engine/keys.h"
#include "convert/families/engine/module_notes.h"
#include "convert/families/engine/modules.h"
#include "convert/families/engine/sources.h"
#include "convert/families/engine/tensors.h"
#include "convert/schemes/tensor_scales.h"
#include "convert/tokenizers/tokenizer.h"
#include "convert/trainers/leftovers.h"

#define GENERATES_TEXT                                                                             \
    "!@pooling_type && @attention.causal != false && !is_encoder_decoder && "                      \
    "!@attention.relative_buckets_count && "                                                       \
    "('ForC' in (root.architectures[0] ?? 'ForC') || 'LMHead' in root.architectures[0])"

static bool read_config(struct scope *scope) {
    struct folder *folder = scope->folder;
    struct error *error = scope->context->error;
    bool is_mistral = scope->options->checkpoint.mistral_format;
    const char *name = is_mistral ? "params.json" : "config.json";
    if (!folder_read_json(scope->context, folder, name, &scope->root)) {
        return false;
    }
    if (scope->root == NULL) {
        error_set(error, FAULT_INPUT, "%s has no %s", folder->name, name);
        if (folder_has(folder, is_mistral ? "config.json" : "params.json")) {
            error_append(error, is_mistral
                                    ? "; leave out --mistral-format"
                                    : "; if it is in Mistral's format, add --mistral-format");
        }
        return false;
    }
    if (!cJSON_IsObject(scope->root)) {
        return fail(error, FAULT_INPUT, "%s: %s does not hold a JSON object", folder->name, name);
    }
    scope->root = config_without_wrapper(scope->context->arena, scope->root);
    return true;
}

static bool check_options(struct scope *scope) {
    const struct convert_options *options = scope->options;
    struct error *error = scope->context->error;
    if (options->fuse_experts && !evaluate_condition(scope, "runs_fused_experts")) {
        return fail(error, FAULT_USAGE,
                    "llama.cpp cannot load %s with fused experts; leave out --fuse-gate-up-exps",
                    scope->rules->family->title);
    }
    if (options->prediction_only && !evaluate_condition(scope, "main_layers < layers")) {
        return fail(error, FAULT_USAGE, "there are no prediction layers for --mtp to convert");
    }
    return true;
}

static bool plan_model(struct scope *scope, struct model *model) {
    keys_write(scope, &model->metadata, false);
    // Without all of the keys, every shape would be reported as well.
    if (!scope_report_problems(scope) || !check_options(scope)) {
        return false;
    }
    limits_check(scope);
    if (scope->sources != NULL) {
        if (evaluate_condition(scope, "kept_dense_modules") && !modules_add_dense_sources(scope)) {
            return false;
        }
        tensors_add(scope, model);
        sources_check_leftovers(scope);
    }
    return scope_report_problems(scope);
}

static bool add_tokenizer(struct scope *scope, struct model *model) {
    struct datum size = evaluate(scope, "vocabulary");
    if (!datum_is_whole(size) || size.number < 1) {
        return fail(scope->context->error, FAULT_INPUT, "%s: the config gives no usable vocab_size",
                    model->name);
    }
    struct datum kin = evaluate(scope, "tokenizer_architecture");
    struct tokenizer_request request = {
        .folder = scope->folder,
        .adapter = scope->options->checkpoint.lora,
        .chosen = scope->options->tokenizer,
        .config = scope->root,
        .text_config = scope->section != NULL ? scope->section : scope->root,
        .architecture = kin.kind == DATUM_STRING ? kin.string : scope->rules->family->architecture,
        .vocabulary_size = (int64_t)size.number,
        .pre_tokenizer = scope->options->pre_tokenizer,
        .generates_text = evaluate_condition(scope, GENERATES_TEXT),
        .accepts_differences = scope->options->accepts_differences,
    };
    if (!tokenizer_convert(scope->context, &request, &model->metadata)) {
        return false;
    }
    keys_write(scope, &model->metadata, true);
    return (scope_report_problems(scope) && modules_account_for_all(scope, &model->metadata)) ||
           fail_within(scope->context->error, "%s", model->name);
}

// The card needs the other keys, but people expect to find it before them.
static void put_general_keys_first(struct arena *arena, struct metadata *metadata) {
    struct metadata ordered = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t index = 0; index < metadata->count; index++) {
            const struct metadata_entry *entry = &metadata->entries[index];
            if (starts_with(entry->key, "general.") == (pass == 0)) {
                metadata_set(arena, &ordered, entry->key, entry->value);
            }
        }
    }
    *metadata = ordered;
}

static void list_sources(struct arena *arena, const struct folder *folder, struct model *model) {
    for (size_t index = 0; folder != NULL && index < folder->opened_count; index++) {
        *arena_push(arena, model->sources, model->source_count) = folder->opened[index];
    }
}

// What the family calls its embedding, if the config ties the head to it.
static const char *tied_embedding_name(struct scope *scope) {
    const struct tensor_rule *rule = rule_named(&scope->rules->tensors, "token_embd");
    if (rule == NULL || rule->source == NULL || !evaluate_condition(scope, "is_tied")) {
        return NULL;
    }
    return arena_format(scope->context->arena, "%.*s.weight", (int)strcspn(rule->source, "|"),
                        rule->source);
}

// An adapter may resize the vocabulary, so with one the weights' headers are always needed.
static bool open_weights(struct scope *scope) {
    struct arena *arena = scope->context->arena;
    struct checkpoint_options options = scope->options->checkpoint;
    if (scope->options->vocabulary_only && options.lora == NULL) {
        return true;
    }
    options.accepts_differences = scope->options->accepts_differences;
    options.tied_embedding = tied_embedding_name(scope);
    struct checkpoint checkpoint;
    if (!checkpoint_open(scope->context, scope->folder, scope->root, &options, &checkpoint)) {
        return false;
    }
    if (checkpoint.new_token_count > 0 && !scope->options->projector) {
        const cJSON **config = scope->section != NULL ? &scope->section : &scope->root;
        *config = config_with_vocabulary(arena, *config, checkpoint.new_token_count);
    }
    if (scope->options->vocabulary_only) {
        return true;
    }
    scope->sources = arena_new(arena, struct sources, 1);
    sources_add(scope, &checkpoint, "");
    return true;
}

bool convert_model(struct context *context, struct folder *folder,
                   const struct convert_options *options, struct model *model) {
    struct arena *arena = context->arena;
    struct scope scope = {
        .context = context, .model = model, .options = options, .folder = folder, .layer = -1};
    model->name = folder->name;
    if (!read_config(&scope)) {
        return false;
    }
    if (!choose_family(&scope)) {
        return fail_within(context->error, "%s", folder->name);
    }
    const struct family *family = scope.rules->family;
    note(context->listener, NOTE_DETAIL, "converting %s as %s", folder->name, family->title);
    if (!open_weights(&scope)) {
        return false;
    }
    metadata_set_string(arena, &model->metadata, "general.architecture", family->architecture);
    metadata_set_string(arena, &model->metadata, "general.type",
                        options->projector ? "mmproj" : "model");
    if (!plan_model(&scope, model)) {
        return fail_within(context->error, "%s", folder->name);
    }
    struct card_request card = {.folder = folder,
                                .config = scope.root,
                                .model_name = options->model_name,
                                .overrides = options->card_overrides};
    if ((!options->projector && !add_tokenizer(&scope, model)) ||
        !card_convert(context, &card, model)) {
        return false;
    }
    const struct folder *adapter = options->checkpoint.lora;
    if (adapter != NULL) {
        metadata_set_string(arena, &model->metadata, MERGED_ADAPTER_KEY,
                            adapter->repo_id != NULL ? adapter->repo_id : adapter->base_name);
    }
    put_general_keys_first(arena, &model->metadata);
    list_sources(arena, folder, model);
    list_sources(arena, options->checkpoint.lora, model);
    list_sources(arena, options->tokenizer, model);
    if (options->card_overrides != NULL) {
        *arena_push(arena, model->sources, model->source_count) = options->card_overrides;
    }
    if (options->fp8_as_q8) {
        fp8_tensors_to_q8(model);
    }
    return !options->keeps_types || tensor_scales_separate(context, model);
}
