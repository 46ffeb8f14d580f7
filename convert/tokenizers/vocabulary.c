#include "convert/tokenizers/vocabulary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum choice choice_of(bool is_yes) {
    return is_yes ? STATED_YES : STATED_NO;
}

enum choice choice_in(const cJSON *object, const char *key) {
    const cJSON *item = json_get(object, key);
    int64_t number = 0;
    if (cJSON_IsString(item)) {
        return strcasecmp(item->valuestring, "true") == 0    ? STATED_YES
               : strcasecmp(item->valuestring, "false") == 0 ? STATED_NO
                                                             : UNSTATED;
    }
    if (json_integer(item, &number) && (number == 0 || number == 1)) {
        return choice_of(number == 1);
    }
    return cJSON_IsBool(item) ? choice_of(cJSON_IsTrue(item)) : UNSTATED;
}

void choice_write(struct arena *arena, struct metadata *metadata, const char *key,
                  enum choice choice) {
    if (choice != UNSTATED) {
        metadata_set_bool(arena, metadata, key, choice == STATED_YES);
    }
}

bool vocabulary_put(struct context *context, struct vocabulary *vocabulary, int64_t id,
                    struct token token) {
    if (id < 0 || id >= MOST_TOKENS) {
        return fail(context->error, FAULT_INPUT,
                    "the token '%.80s' has the id %" PRId64 "; ids run from 0 to a limit of %d",
                    token.text.data, id, MOST_TOKENS - 1);
    }
    while (vocabulary->count <= (size_t)id) {
        (void)arena_push(context->arena, vocabulary->tokens, vocabulary->count);
    }
    vocabulary->tokens[id] = token;
    map_put(context->arena, &vocabulary->ids, token.text, (size_t)id);
    return true;
}

bool vocabulary_put_members(struct context *context, struct vocabulary *vocabulary,
                            const cJSON *object) {
    if (!cJSON_IsObject(object)) {
        return fail(context->error, FAULT_INPUT, "the vocabulary is no object of tokens and ids");
    }
    for (const cJSON *member = object->child; member != NULL; member = member->next) {
        const struct token token = {json_text(context->arena, member->string), 0, TOKEN_NORMAL};
        int64_t id = 0;
        if (!json_integer(member, &id)) {
            return fail(context->error, FAULT_INPUT,
                        "the id of the token '%.80s' is no whole number", token.text.data);
        }
        if (!vocabulary_put(context, vocabulary, id, token)) {
            return false;
        }
    }
    return true;
}

bool vocabulary_add_merge(struct context *context, struct vocabulary *vocabulary, struct text left,
                          struct text right) {
    if (vocabulary->merge_count == MOST_MERGES) {
        return fail(context->error, FAULT_INPUT, "more than the limit of %d merges", MOST_MERGES);
    }
    // The runtime cuts a merge at its first space. A part that holds one can never be met anyway:
    // by then every space of the text has been respelled.
    if (memchr(left.data, ' ', left.size) != NULL || memchr(right.data, ' ', right.size) != NULL) {
        return true;
    }
    const size_t size = left.size + 1 + right.size;
    // The merges derived from ranks can be hundreds of times the size of their file.
    vocabulary->merge_bytes += size;
    if (vocabulary->merge_bytes > MOST_MERGE_BYTES) {
        return fail(context->error, FAULT_INPUT, "more than the limit of %s of merges",
                    size_text(MOST_MERGE_BYTES).text);
    }
    char *merge = arena_new(context->arena, char, size + 1);
    memcpy(merge, left.data, left.size);
    merge[left.size] = ' ';
    memcpy(merge + left.size + 1, right.data, right.size);
    *arena_push(context->arena, vocabulary->merges, vocabulary->merge_count) =
        (struct text){merge, size};
    return true;
}

int64_t vocabulary_find(const struct vocabulary *vocabulary, struct text text) {
    const size_t id = map_get(&vocabulary->ids, text);
    // The map keeps the entries of tokens that were since replaced.
    const bool is_current =
        id < vocabulary->count && text_equals(vocabulary->tokens[id].text, text);
    return is_current ? (int64_t)id : NO_TOKEN;
}

int64_t vocabulary_find_merged(struct arena *arena, const struct vocabulary *vocabulary,
                               struct text merge) {
    char *joined = arena_copy(arena, merge.data, merge.size);
    char *space = memchr(joined, ' ', merge.size);
    memmove(space, space + 1, merge.size - (size_t)(space - joined));
    return vocabulary_find(vocabulary, (struct text){joined, merge.size - 1});
}

bool vocabulary_has(const struct vocabulary *vocabulary, int64_t id) {
    return id >= 0 && (size_t)id < vocabulary->count && vocabulary->tokens[id].type != TOKEN_ABSENT;
}

bool vocabulary_has_scores(const struct vocabulary *vocabulary) {
    return vocabulary->kind == VOCABULARY_SENTENCEPIECE || vocabulary->kind == VOCABULARY_UNIGRAM;
}

bool vocabulary_has_merges(const struct vocabulary *vocabulary) {
    return vocabulary->kind == VOCABULARY_BYTE_BPE || vocabulary->kind == VOCABULARY_TEXT_BPE;
}

int vocabulary_mark_bytes(struct vocabulary *vocabulary) {
    int count = 0;
    for (int byte = 0; byte < 256; byte++) {
        char name[8];
        snprintf(name, sizeof(name), "<0x%02X>", byte);
        const int64_t id = vocabulary_find(vocabulary, text_of(name));
        if (id != NO_TOKEN) {
            vocabulary->tokens[id].type = TOKEN_BYTE;
            count++;
        }
    }
    return count;
}
