#include "convert/tokenizers/added_tokens.h"

#include <stdlib.h>

#define ADDED_SCORE (-1000.0F)
#define DEFAULT_SENTINELS 100
#define QWEN_EXTRA_MARKERS 205

// Many models forget to flag their control tokens as special.
static const struct {
    const char *start;
    const char *end; // NULL if `start` is the whole token
} control_shapes[] = {
    {"<|", "|>"},     {"<\uFF5C", "\uFF5C>"}, {"<unused", ">"},  {"<pad>", NULL},
    {"<mask>", NULL}, {"<2mass>", NULL},      {"[@BOS@]", NULL},
};

// Gemma 4 flags these as special, but the runtime's chat parser must see them in the output.
static const char *const shown_markers[] = {
    "<|channel>",       "<channel|>",       "<|tool_call>", "<tool_call|>",
    "<|tool_response>", "<tool_response|>", "<|\"|>",
};

static enum token_type type_of(const char *text, bool is_special) {
    for (size_t index = 0; index < COUNT_OF(shown_markers); index++) {
        if (equals(text, shown_markers[index])) {
            return TOKEN_USER_DEFINED;
        }
    }
    for (size_t index = 0; index < COUNT_OF(control_shapes); index++) {
        const char *start = control_shapes[index].start;
        const char *end = control_shapes[index].end;
        is_special |=
            end == NULL ? equals(text, start) : starts_with(text, start) && ends_with(text, end);
    }
    return is_special ? TOKEN_CONTROL : TOKEN_USER_DEFINED;
}

static bool add(struct context *context, struct vocabulary *vocabulary, int64_t id,
                const char *name, bool is_special) {
    struct token token = {json_text(context->arena, name), 0, type_of(name, is_special)};
    token.score = vocabulary->kind == VOCABULARY_SENTENCEPIECE ? ADDED_SCORE : 0;
    if (vocabulary_has(vocabulary, id) && text_equals(vocabulary->tokens[id].text, token.text)) {
        const enum token_type type = vocabulary->tokens[id].type;
        if (type == TOKEN_UNKNOWN || type == TOKEN_CONTROL) {
            return true;
        }
    }
    return vocabulary_put(context, vocabulary, id, token);
}

const char *added_token_name(const cJSON *item) {
    return cJSON_IsString(item) ? item->valuestring : json_get_string(item, "content");
}

int64_t added_token_make_special(struct vocabulary *vocabulary, struct text name) {
    const int64_t id = vocabulary_find(vocabulary, name);
    if (id != NO_TOKEN && vocabulary->tokens[id].type == TOKEN_NORMAL) {
        vocabulary->tokens[id].type = type_of(name.data, true);
    }
    return id;
}

// Each of the three files has a shape of its own:
//     {"text": id}    {"id": {"content", "special"}}    [{"id", "content", "special"}]
static bool read_entry(const cJSON *entry, int64_t *id, const char **name) {
    if (entry->string != NULL && json_integer(entry, id)) {
        *name = entry->string;
        return true;
    }
    *name = json_get_string(entry, "content");
    if (entry->string == NULL) {
        return *name != NULL && json_integer(json_get(entry, "id"), id);
    }
    char *end = NULL;
    *id = strtoll(entry->string, &end, 10);
    return *name != NULL && end != entry->string && *end == '\0';
}

// tokenizer.json is what transformers runs, so the other files only fill its gaps.
static bool add_all(struct context *context, const char *file, const cJSON *entries,
                    bool may_rename, struct vocabulary *vocabulary) {
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, entries) {
        int64_t id = 0;
        const char *name = NULL;
        if (!read_entry(entry, &id, &name)) {
            return fail(context->error, FAULT_INPUT, "%s: an added token lacks its text or its id",
                        file);
        }
        const int64_t known = vocabulary_find(vocabulary, json_text(context->arena, name));
        if (!may_rename && known != id && (known != NO_TOKEN || vocabulary_has(vocabulary, id))) {
            continue;
        }
        if (!add(context, vocabulary, id, name, choice_in(entry, "special") == STATED_YES)) {
            return fail_within(context->error, "%s", file);
        }
    }
    return true;
}

static bool append(struct context *context, struct vocabulary *vocabulary, const char *name) {
    return vocabulary_find(vocabulary, text_of(name)) != NO_TOKEN ||
           add(context, vocabulary, (int64_t)vocabulary->count, name, true);
}

static bool append_by_class(struct context *context, const struct tokenizer_files *files,
                            struct vocabulary *vocabulary) {
    bool is_done = true;
    if (files->class->appends == APPENDS_SENTINELS) {
        int64_t count = DEFAULT_SENTINELS;
        (void)json_integer(json_get(files->config, "extra_ids"), &count);
        while (is_done && count-- > 0) {
            is_done = append(context, vocabulary,
                             arena_format(context->arena, "<extra_id_%lld>", (long long)count));
        }
    } else if (files->class->appends == APPENDS_QWEN_MARKERS) {
        is_done = append(context, vocabulary, "<|endoftext|>") &&
                  append(context, vocabulary, "<|im_start|>") &&
                  append(context, vocabulary, "<|im_end|>");
        for (int index = 0; is_done && index < QWEN_EXTRA_MARKERS; index++) {
            is_done =
                append(context, vocabulary, arena_format(context->arena, "<|extra_%d|>", index));
        }
    }
    return is_done;
}

static void mark_listed(struct arena *arena, const cJSON *config, struct vocabulary *vocabulary) {
    static const char *const keys[] = {"additional_special_tokens", "extra_special_tokens"};
    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        const cJSON *list = json_get(config, keys[index]);
        const cJSON *item = NULL;
        cJSON_ArrayForEach(item, list) {
            if (added_token_name(item) != NULL) {
                added_token_make_special(vocabulary, json_text(arena, added_token_name(item)));
            }
        }
    }
}

bool added_tokens_read(struct context *context, const struct tokenizer_files *files,
                       struct vocabulary *vocabulary) {
    const bool is_alone = files->tokenizer == NULL;
    const cJSON *listed = NULL;
    if (!append_by_class(context, files, vocabulary) ||
        !folder_read_json(context, place_with(&files->places, "added_tokens.json"),
                          "added_tokens.json", &listed) ||
        !add_all(context, "tokenizer.json", json_get(files->tokenizer, "added_tokens"), true,
                 vocabulary) ||
        !add_all(context, "added_tokens.json", listed, is_alone, vocabulary) ||
        !add_all(context, "tokenizer_config.json", json_get(files->config, "added_tokens_decoder"),
                 is_alone, vocabulary)) {
        return fail_within(context->error, "%s", files->folder->name);
    }
    mark_listed(context->arena, files->config, vocabulary);
    mark_listed(context->arena, files->special_map, vocabulary);
    return true;
}
