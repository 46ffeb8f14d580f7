// Checks a model's vocabulary, special tokens and chat template.
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "calibrate/runtime/chat_template.h"
#include "calibrate/runtime/template_names.h"
#include "convert/tokenizers/end_tokens.h"
#include "quantize/roles.h"
#include "validate/checks.h"

#define TOKENS "tokenizer.ggml.tokens"
#define TEMPLATE "tokenizer.chat_template"
#define LAST_TOKEN_TYPE 6

#define problem(report, severity, ...)                                                             \
    report_add(report, CHECK_TOKENIZER, SEVERITY_##severity, __VA_ARGS__)

// Every run indexes its tokens, so this is a table of ids alone: a `struct map` has slots six
// times the size, and grows by copying.
struct vocabulary {
    const struct text *tokens;
    size_t count;
    uint32_t *slots; // each an id plus one, or 0
    size_t slot_count;
};

static uint32_t *slot_of(const struct vocabulary *vocabulary, struct text token) {
    size_t index = XXH3_64bits(token.data, token.size) % vocabulary->slot_count;
    while (vocabulary->slots[index] != 0 &&
           !text_equals(vocabulary->tokens[vocabulary->slots[index] - 1], token)) {
        index = index + 1 == vocabulary->slot_count ? 0 : index + 1;
    }
    return &vocabulary->slots[index];
}

static bool has_token(const struct vocabulary *vocabulary, struct text token) {
    return *slot_of(vocabulary, token) != 0;
}

static void index_tokens(struct arena *arena, struct report *report,
                         struct vocabulary *vocabulary) {
    vocabulary->slot_count = 3 * vocabulary->count + 1;
    vocabulary->slots = arena_new(arena, uint32_t, vocabulary->slot_count);
    size_t repeats = 0;
    size_t example[2] = {0};
    for (size_t id = 0; id < vocabulary->count; id++) {
        uint32_t *slot = slot_of(vocabulary, vocabulary->tokens[id]);
        // llama.cpp gives each empty token a name of its own.
        if (*slot != 0 && vocabulary->tokens[id].size > 0 && repeats++ == 0) {
            example[0] = *slot - 1;
            example[1] = id;
        }
        *slot = (uint32_t)id + 1;
    }
    if (repeats > 0) {
        problem(report, ERROR, "duplicate-token", TOKENS,
                "repeats %zu tokens, which stops llama.cpp: %zu and %zu are both \"%.100s\"",
                repeats, example[0], example[1], vocabulary->tokens[example[1]].data);
    }
}

static const struct value *check_parallel_array(struct report *report, const char *key,
                                                enum value_type type, size_t count) {
    const struct value *value = metadata_get(&report->model->metadata, key);
    if (value != NULL && (!value->is_array || value->type != type || value->count != count)) {
        problem(report, ERROR, "token-array-size", key,
                "has %zu of %s, but needs one %s for each of the %zu tokens", value->count,
                value_type_name(value->type), value_type_name(type), count);
        return NULL;
    }
    return value;
}

static void check_sizes(struct report *report, size_t count) {
    static const char *const types_key = "tokenizer.ggml.token_type";
    check_parallel_array(report, "tokenizer.ggml.scores", VALUE_F32, count);
    const struct value *types = check_parallel_array(report, types_key, VALUE_I32, count);
    int64_t type = 0;
    for (size_t id = 0; value_integer(types, id, &type); id++) {
        if (type < 0 || type > LAST_TOKEN_TYPE) {
            problem(report, ERROR, "token-type", types_key,
                    "gives token %zu the unknown type %" PRId64, id, type);
            break;
        }
    }
    const struct tensor *embedding = model_tensor(report->model, EMBEDDING_NAME);
    // With this key, the runtime wants no tokens for the rows that only pad the embedding.
    int64_t unpadded = 0;
    bool is_padded =
        value_integer(model_architecture_value(report->model, "vocab_size_unpadded"), 0, &unpadded);
    if (embedding != NULL && (is_padded ? unpadded : embedding->shape[1]) != (int64_t)count) {
        problem(report, ERROR, "vocabulary-size", TOKENS,
                "has %zu tokens, but " EMBEDDING_NAME " has %" PRId64 " rows", count,
                embedding->shape[1]);
    }
}

static void check_special_ids(struct report *report, size_t count) {
    const struct metadata *metadata = &report->model->metadata;
    for (size_t index = 0; index < metadata->count; index++) {
        const struct metadata_entry *entry = &metadata->entries[index];
        if (!starts_with(entry->key, "tokenizer.ggml.") || !ends_with(entry->key, "_token_id")) {
            continue;
        }
        int64_t id = 0;
        if (entry->value.type != VALUE_U32 || entry->value.is_array ||
            !value_integer(&entry->value, 0, &id)) {
            problem(report, ERROR, "special-token-id", entry->key, "must be one u32");
        } else if ((uint64_t)id >= count) {
            problem(report, ERROR, "special-token-id", entry->key,
                    "is %" PRId64 ", out of range for %zu tokens; mend it with 'gguf set'", id,
                    count);
        }
    }
}

static void check_merges(struct report *report, const struct vocabulary *vocabulary) {
    static const char *const key = "tokenizer.ggml.merges";
    const struct metadata *metadata = &report->model->metadata;
    if (metadata_get(metadata, "tokenizer.ggml.pre") == NULL) {
        problem(report, WARNING, "no-pre-tokenizer", "tokenizer.ggml.pre",
                "is missing, so llama.cpp guesses how to split text; convert the model again");
    }
    const struct value *merges = metadata_get(metadata, key);
    if (merges == NULL || !merges->is_array || merges->type != VALUE_STRING) {
        problem(report, ERROR, "merges", key, "is missing, and a BPE tokenizer needs it");
        return;
    }
    struct text merge;
    for (size_t index = 0; value_text(merges, index, &merge); index++) {
        const char *space = merge.size < 2 ? NULL : memchr(merge.data + 1, ' ', merge.size - 1);
        if (space == NULL) {
            problem(report, ERROR, "merges", key, "has a merge that is no pair: %zu, \"%.100s\"",
                    index, merge.data);
            return;
        }
        char joined[256];
        size_t left = (size_t)(space - merge.data);
        if (merge.size <= sizeof joined && !report->wants_only_errors) {
            memcpy(joined, merge.data, left);
            memcpy(joined + left, space + 1, merge.size - left - 1);
            if (!has_token(vocabulary, (struct text){joined, merge.size - 1})) {
                problem(report, WARNING, "merges", key,
                        "has a merge that makes no token: %zu, \"%.100s\"", index, merge.data);
                return;
            }
        }
    }
}

static bool holds_token_of(const struct metadata *metadata, const char *key, const char *template,
                           const struct vocabulary *vocabulary) {
    uint64_t id = (uint64_t)metadata_integer(metadata, key, -1);
    return id < vocabulary->count && strstr(template, vocabulary->tokens[id].data) != NULL;
}

static bool template_ends_turns(const struct metadata *metadata, const char *template,
                                const struct vocabulary *vocabulary) {
    bool ends = strstr(template, "eos_token") != NULL ||
                holds_token_of(metadata, "tokenizer.ggml.eos_token_id", template, vocabulary);
    for (size_t index = 0; index < OTHER_END_COUNT; index++) {
        ends = ends || holds_token_of(metadata, other_end_keys[index], template, vocabulary);
    }
    for (const char *const *name = known_ends; *name != NULL; name++) {
        ends = ends || (strstr(template, *name) != NULL && has_token(vocabulary, text_of(*name)));
    }
    return ends;
}

static void check_template(struct report *report, const struct vocabulary *vocabulary) {
    const struct metadata *metadata = &report->model->metadata;
    const char *template = metadata_string(metadata, TEMPLATE, "");
    const char *tuning = metadata_string(metadata, "general.finetune", "");
    if (template[0] == '\0') {
        bool is_chat = strcasestr(tuning, "instruct") != NULL || strcasestr(tuning, "chat") != NULL;
        report_add(report, CHECK_TOKENIZER, is_chat ? SEVERITY_WARNING : SEVERITY_NOTICE,
                   "no-chat-template", TEMPLATE, "is missing; %s",
                   is_chat ? "add one with 'gguf set'" : "only a chat model needs one");
    } else if (strchr(template, '{') != NULL &&
               !template_ends_turns(metadata, template, vocabulary)) {
        problem(report, WARNING, "no-end-of-turn", TEMPLATE,
                "ends its turns with no token that stops generation; set "
                "tokenizer.ggml.eot_token_id");
    }
}

bool check_template_syntax(struct context *context, struct report *report) {
    const char *template = metadata_string(&report->model->metadata, TEMPLATE, "");
    if (template[0] == '\0' || is_built_in_template(template)) {
        return true;
    }
    report->has_run[CHECK_TOKENIZER] = true;
    if (strstr(template, "{{") == NULL && strstr(template, "{%") == NULL) {
        problem(report, ERROR, "bad-chat-template", TEMPLATE,
                "is \"%.100s\", which is no template; 'gguf set' reads one from a file with --file",
                template);
        return true;
    }
    if (chat_template_parses(context, template)) {
        return true;
    }
    if (context->error->fault != FAULT_INPUT) {
        return false;
    }
    problem(report, ERROR, "bad-chat-template", TEMPLATE,
            "cannot be parsed by llama.cpp, and must be mended: %s", context->error->message);
    return true;
}

void check_tokenizer(struct report *report) {
    const struct metadata *metadata = &report->model->metadata;
    const char *kind = metadata_string(metadata, "tokenizer.ggml.model", NULL);
    if (kind == NULL && !is_text_model(report->model)) {
        return;
    }
    report->has_run[CHECK_TOKENIZER] = true;
    if (equals(kind, "none") || equals(kind, "no_vocab")) {
        return;
    }
    const struct value *tokens = metadata_get(metadata, TOKENS);
    if (kind == NULL || tokens == NULL || !tokens->is_array || tokens->type != VALUE_STRING) {
        problem(report, ERROR, "no-tokenizer", kind == NULL ? "tokenizer.ggml.model" : TOKENS,
                "is missing or of the wrong type; convert the model again");
        return;
    }
    struct arena *scratch = arena_create_scratch(report->arena);
    struct vocabulary vocabulary = {.tokens = tokens->items, .count = tokens->count};
    index_tokens(scratch, report, &vocabulary);
    check_sizes(report, vocabulary.count);
    check_special_ids(report, vocabulary.count);
    if (equals(kind, "gpt2")) {
        check_merges(report, &vocabulary);
    }
    check_template(report, &vocabulary);
    arena_destroy(scratch);
}
