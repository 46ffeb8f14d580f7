// The "model" of tokenizer.json. Old files leave out its "type".
//     BPE         "vocab": {"token": id}, "merges": ["left right"] or [["left", "right"]]
//     WordPiece   "vocab": {"token": id}, "continuing_subword_prefix": "##"
//     Unigram     "vocab": [["token", score]], "unk_id"
#include <string.h>

#include "convert/tokenizers/formats.h"
#include "convert/tokenizers/pipeline.h"

#define NEVER_MERGED (-1e9F)

static bool split_merge(struct arena *arena, const cJSON *merge, struct text parts[2]) {
    if (cJSON_IsString(merge)) {
        const struct text whole = json_text(arena, merge->valuestring);
        const char *space = memchr(whole.data, ' ', whole.size);
        if (space == NULL) {
            return false;
        }
        parts[0] = (struct text){whole.data, (size_t)(space - whole.data)};
        parts[1] = (struct text){space + 1, whole.size - parts[0].size - 1};
        return true;
    }
    const cJSON *left = cJSON_IsArray(merge) ? merge->child : NULL;
    if (left == NULL || !cJSON_IsString(left) || !cJSON_IsString(left->next) || left->next->next) {
        return false;
    }
    parts[0] = json_text(arena, left->valuestring);
    parts[1] = json_text(arena, left->next->valuestring);
    return true;
}

static bool read_merges(struct context *context, const cJSON *merges,
                        struct vocabulary *vocabulary) {
    size_t index = 0;
    const cJSON *merge = NULL;
    cJSON_ArrayForEach(merge, merges) {
        struct text parts[2];
        if (!split_merge(context->arena, merge, parts)) {
            return fail(context->error, FAULT_INPUT, "merge %zu is not a pair of tokens", index);
        }
        if (!vocabulary_add_merge(context, vocabulary, parts[0], parts[1])) {
            return false;
        }
        index++;
    }
    return true;
}

// SentencePiece makes the merge whose result scores highest, so a token scores by its first merge.
static void score_by_merges(struct arena *arena, struct vocabulary *vocabulary) {
    for (size_t id = 0; id < vocabulary->count; id++) {
        vocabulary->tokens[id].score = NEVER_MERGED;
    }
    int32_t rank = 0;
    for (size_t index = 0; index < vocabulary->merge_count; index++) {
        const int64_t id = vocabulary_find_merged(arena, vocabulary, vocabulary->merges[index]);
        if (id != NO_TOKEN && vocabulary->tokens[id].score == NEVER_MERGED) {
            vocabulary->tokens[id].score = (float)-rank++;
        }
    }
    vocabulary->merge_count = 0;
}

static bool is_set(const cJSON *model, const char *key) {
    const char *string = json_get_string(model, key);
    return string != NULL && string[0] != '\0';
}

static bool keeps_merges(const struct tokenizer_request *request) {
    const char *name = request->pre_tokenizer;
    if (name != NULL) {
        return !equals(name, "default");
    }
    return request->architecture != NULL && starts_with(request->architecture, "gemma4");
}

static bool read_bpe(struct context *context, const struct tokenizer_files *files,
                     const cJSON *model, struct vocabulary *vocabulary) {
    if (is_set(model, "continuing_subword_prefix") || is_set(model, "end_of_word_suffix")) {
        return fail(context->error, FAULT_INPUT,
                    "llama.cpp has no BPE that marks the middles or ends of words");
    }
    if (!vocabulary_put_members(context, vocabulary, json_get(model, "vocab")) ||
        !read_merges(context, json_get(model, "merges"), vocabulary)) {
        return false;
    }
    const struct stage splitter = stage_read(context->arena, files->tokenizer, "pre_tokenizer");
    if (stage_find(&splitter, "ByteLevel") != NULL) {
        vocabulary->kind = VOCABULARY_BYTE_BPE;
        return true;
    }
    if (vocabulary_find(vocabulary, text_of(SPACE_MARK)) == NO_TOKEN) {
        return fail(context->error, FAULT_INPUT,
                    "this BPE spells spaces neither as byte-level BPE nor as SentencePiece does, "
                    "and llama.cpp knows no other way");
    }
    vocabulary->role_names[ROLE_UNKNOWN] = json_get_string(model, "unk_token");
    if (keeps_merges(files->request)) {
        vocabulary->kind = VOCABULARY_TEXT_BPE;
    } else {
        vocabulary->kind = VOCABULARY_SENTENCEPIECE;
        score_by_merges(context->arena, vocabulary);
    }
    return true;
}

static bool read_wordpiece(struct context *context, const cJSON *model,
                           struct vocabulary *vocabulary) {
    const char *prefix = json_get_string(model, "continuing_subword_prefix");
    if (prefix != NULL && !equals(prefix, "##")) {
        return fail(context->error, FAULT_INPUT,
                    "WordPiece continues words with '%.20s'; only '##' is supported", prefix);
    }
    vocabulary->kind = VOCABULARY_WORDPIECE;
    vocabulary->role_names[ROLE_UNKNOWN] = json_get_string(model, "unk_token");
    return vocabulary_put_members(context, vocabulary, json_get(model, "vocab"));
}

static bool read_unigram(struct context *context, const cJSON *model,
                         struct vocabulary *vocabulary) {
    vocabulary->kind = VOCABULARY_UNIGRAM;
    const cJSON *pieces = json_get(model, "vocab");
    const cJSON *piece = NULL;
    cJSON_ArrayForEach(piece, pieces) {
        const char *text = cJSON_GetStringValue(cJSON_GetArrayItem(piece, 0));
        double score = 0;
        if (text == NULL || !json_number(cJSON_GetArrayItem(piece, 1), &score)) {
            return fail(context->error, FAULT_INPUT, "piece %zu is not a token and its score",
                        vocabulary->count);
        }
        const struct token token = {json_text(context->arena, text), (float)score, TOKEN_NORMAL};
        if (!vocabulary_put(context, vocabulary, (int64_t)vocabulary->count, token)) {
            return false;
        }
    }
    int64_t unknown = NO_TOKEN;
    if (json_integer(json_get(model, "unk_id"), &unknown) && vocabulary_has(vocabulary, unknown)) {
        vocabulary->role_names[ROLE_UNKNOWN] = vocabulary->tokens[unknown].text.data;
    }
    return true;
}

static bool read_model(struct context *context, const struct tokenizer_files *files,
                       struct vocabulary *vocabulary) {
    const cJSON *model = json_get(files->tokenizer, "model");
    const char *type = step_type(model);
    const bool is_untyped = type[0] == '\0';
    if (equals(type, "BPE") || (is_untyped && json_get(model, "merges") != NULL)) {
        return read_bpe(context, files, model, vocabulary);
    }
    if (equals(type, "Unigram") || (is_untyped && cJSON_IsArray(json_get(model, "vocab")))) {
        return read_unigram(context, model, vocabulary);
    }
    if (equals(type, "WordPiece") || (is_untyped && is_set(model, "continuing_subword_prefix"))) {
        return read_wordpiece(context, model, vocabulary);
    }
    return fail(context->error, FAULT_INPUT,
                "its model is %.40s; llama.cpp runs BPE, WordPiece and Unigram",
                is_untyped ? "missing" : type);
}

bool read_tokenizer_json(struct context *context, const struct tokenizer_files *files,
                         struct vocabulary *vocabulary) {
    if (!read_model(context, files, vocabulary)) {
        return false;
    }
    const char *unknown = vocabulary->role_names[ROLE_UNKNOWN];
    const int64_t id = unknown == NULL ? NO_TOKEN : vocabulary_find(vocabulary, text_of(unknown));
    if (id != NO_TOKEN && vocabulary_has_scores(vocabulary)) {
        vocabulary->tokens[id].type = TOKEN_UNKNOWN;
    }
    return pipeline_read(context, files, vocabulary);
}
