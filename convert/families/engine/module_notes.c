#include "convert/families/engine/module_notes.h"

#include <string.h>

#include "convert/differences.h"
#include "convert/families/engine/expression.h"
#include "convert/families/engine/modules.h"

#define SETTINGS_FILE "config_sentence_transformers.json"
#define LOWERCASE_KEY "tokenizer.ggml.normalizer.lowercase"
#define ACCENTS_KEY "tokenizer.ggml.normalizer.strip_accents"
#define MOST_PROMPTS 256

// Dense modules and the mode of pooling are the concern of parts/pooling.c.
static bool is_run(struct scope *scope, const cJSON *module, const char *type) {
    return ends_with(type, ".Transformer") || ends_with(type, ".Pooling") ||
           ends_with(type, ".Dense") || ends_with(type, ".Dropout") ||
           (ends_with(type, ".Normalize") && module->next == NULL) ||
           (ends_with(type, ".LogitScore") && evaluate_condition(scope, "scores_answers"));
}

static bool check_modules(struct scope *scope, struct metadata *metadata) {
    struct context *context = scope->context;
    const cJSON *module = NULL;
    cJSON_ArrayForEach(module, scope_file(scope, "modules.json")) {
        const char *type = json_get_string(module, "type");
        if (type != NULL && !is_run(scope, module, type) &&
            !difference_accept(context, scope->options->accepts_differences,
                               "llama.cpp cannot run the module %.100s where modules.json has it, "
                               "so the outputs would not be the model's",
                               type)) {
            return false;
        }
    }
    if (modules_find(scope, ".Pooling", 0) != NULL) {
        const bool normalizes = modules_find(scope, ".Normalize", 0) != NULL;
        metadata_set_bool(context->arena, metadata, "sentence_transformers.normalize", normalizes);
        note(context->listener, normalizes ? NOTE_DETAIL : NOTE_NOTICE, "%s",
             normalizes ? "llama.cpp's programs normalize embeddings, as the model does"
                        : "the model does not normalize its embeddings; for the same from "
                          "llama.cpp's programs, give them --embd-normalize -1");
    }
    return true;
}

// The runtime can lower the case only for WordPiece.
static void settle_case(struct scope *scope, struct metadata *metadata) {
    struct context *context = scope->context;
    if (!cJSON_IsTrue(json_get(scope_file(scope, "sentence_bert_config.json"), "do_lower_case"))) {
        return;
    }
    if (!equals(metadata_string(metadata, "tokenizer.ggml.model", ""), "bert")) {
        note(context->listener, NOTE_WARNING,
             "sentence_bert_config.json sets do_lower_case, which llama.cpp cannot do for this "
             "tokenizer; the caller must lower the case of every text");
    } else if (metadata_integer(metadata, LOWERCASE_KEY, true) == false) {
        metadata_set_bool(context->arena, metadata, LOWERCASE_KEY, true);
        metadata_set_bool(context->arena, metadata, ACCENTS_KEY,
                          metadata_integer(metadata, ACCENTS_KEY, false));
    }
}

static bool record_prompts(struct scope *scope, struct metadata *metadata) {
    struct context *context = scope->context;
    const cJSON *settings = scope_file(scope, SETTINGS_FILE);
    const char *template = metadata_string(metadata, "tokenizer.chat_template.rerank", "");
    const char *names = "";
    int count = 0;
    const cJSON *prompt = NULL;
    cJSON_ArrayForEach(prompt, json_get(settings, "prompts")) {
        if (prompt->string == NULL || !cJSON_IsString(prompt) ||
            strstr(template, prompt->valuestring) != NULL) {
            continue;
        }
        if (++count > MOST_PROMPTS) {
            return fail(context->error, FAULT_INPUT,
                        SETTINGS_FILE " has more prompts than the limit of %d", MOST_PROMPTS);
        }
        const char *name = text_printable(context->arena, text_of(prompt->string));
        metadata_set_string(
            context->arena, metadata,
            arena_format(context->arena, "sentence_transformers.prompt.%.64s", name),
            prompt->valuestring);
        names = arena_format(context->arena, "%s%s%.64s", names, count > 1 ? ", " : "", name);
        if (equals(prompt->string, json_get_string(settings, "default_prompt_name"))) {
            note(context->listener, NOTE_WARNING,
                 "the model puts its default prompt, \"%.200s\", before every text, and llama.cpp "
                 "does not; the caller must",
                 prompt->valuestring);
        }
    }
    if (count == 0) {
        return true;
    }
    note(context->listener, NOTE_NOTICE,
         "the model's prompts (%.200s) are for the caller to put before its texts; the file keeps "
         "them as sentence_transformers.prompt.NAME",
         names);
    return !evaluate_condition(scope, "pooling && pooling != 'lasttoken' && "
                                      "module_config('.Pooling', 0).include_prompt == false") ||
           difference_accept(context, scope->options->accepts_differences,
                             "the model pools without its prompt's tokens (include_prompt), and "
                             "llama.cpp pools all tokens");
}

// What the caller can make up for, and should know of.
static const struct {
    const char *when;
    const char *notice;
} notices[] = {
    {"file('" SETTINGS_FILE "').truncate_dim",
     "the model keeps the first {file('" SETTINGS_FILE "').truncate_dim} values of an embedding "
     "(truncate_dim), and llama.cpp gives all of them"},
    {"is_classifier && !scores_answers && !('Identity' in (stated_activation ?? 'Identity'))",
     "the model passes its scores through {stated_activation}, and llama.cpp gives them before "
     "that"},
    {"is_classifier && type_vocab_size > 1 && !scores_pairs",
     "llama.cpp gives every token the first type, so this classifier is right for single texts and "
     "not for pairs"},
    {"scores_answers && !is_classifier && !@tokenizer.chat_template.rerank",
     "the file has no rerank template, so the caller must put each query and document into the "
     "model's prompt"},
};

static void note_other_heads(struct scope *scope) {
    for (size_t index = 0; index < scope->folder->file_count; index++) {
        const char *file = scope->folder->files[index];
        if (ends_with(file, "_linear.pt")) {
            note(scope->context->listener, NOTE_NOTICE,
                 "%s is a further head, which llama.cpp cannot run; it is left out", file);
        }
    }
}

bool modules_account_for_all(struct scope *scope, struct metadata *metadata) {
    // A file that cannot be read would otherwise pass for one that sets nothing.
    scope_reset(scope);
    scope_file(scope, SETTINGS_FILE);
    scope_file(scope, "sentence_bert_config.json");
    if (scope->trouble != NULL) {
        scope_add_problem(scope, "%s", scope->trouble);
        return scope_report_problems(scope);
    }
    if (!check_modules(scope, metadata) || !record_prompts(scope, metadata)) {
        return false;
    }
    settle_case(scope, metadata);
    for (size_t row = 0; row < COUNT_OF(notices); row++) {
        if (evaluate_condition(scope, notices[row].when)) {
            note(scope->context->listener, NOTE_NOTICE, "%s", fill_in(scope, notices[row].notice));
        }
    }
    note_other_heads(scope);
    return true;
}
