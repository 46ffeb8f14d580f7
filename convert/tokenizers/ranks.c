// Vocabularies that rank byte strings and have no merges: two neighbours join if together they are
// a token, the lowest rank first.
//     tiktoken   "BASE64 RANK" on each line; the special tokens follow the ranks
//     Tekken     {"config": {"pattern", "default_vocab_size", "default_num_special_tokens"},
//                 "vocab": [{"rank", "token_bytes"}], "special_tokens": [{"rank", "token_str"}]};
//                the special tokens come before the ranks
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "convert/tokenizers/formats.h"
#include "convert/tokenizers/pre_tokenizers.h"

#define LONGEST_RANKED_TOKEN 1024
#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="

// GPT-2 spells the visible Latin-1 characters as themselves, and the rest as U+0100 onwards.
static uint32_t spelling_of_byte(uint8_t byte) {
    if (byte <= 0x20) {
        return 0x100 + byte;
    }
    if (byte >= 0x7F && byte <= 0xA0) {
        return 0x121 + byte - 0x7F;
    }
    return byte == 0xAD ? 0x143 : byte;
}

static bool put_ranked(struct context *context, struct vocabulary *vocabulary, int64_t id,
                       struct text encoded) {
    struct text bytes;
    if (!base64_decode(context->arena, encoded, &bytes) || bytes.size > LONGEST_RANKED_TOKEN) {
        return fail(context->error, FAULT_INPUT,
                    "token %" PRId64 " is not the Base64 of at most %d bytes", id,
                    LONGEST_RANKED_TOKEN);
    }
    char *spelled = arena_new(context->arena, char, 2 * bytes.size + 4);
    size_t size = 0;
    for (size_t index = 0; index < bytes.size; index++) {
        size += utf8_write(spelling_of_byte((uint8_t)bytes.data[index]), spelled + size);
    }
    return vocabulary_put(context, vocabulary, id,
                          (struct token){{spelled, size}, 0, TOKEN_NORMAL});
}

struct cut {
    int64_t left, right;
};

static int by_left_id(const void *a, const void *b) {
    return (int)(((const struct cut *)a)->left - ((const struct cut *)b)->left);
}

// Every way to cut a token into two tokens is a merge, at that token's rank.
static bool derive_merges(struct context *context, struct vocabulary *vocabulary) {
    const struct token *tokens = vocabulary->tokens;
    struct cut *cuts = arena_new(context->arena, struct cut, 2 * LONGEST_RANKED_TOKEN);
    for (size_t id = 0; id < vocabulary->count; id++) {
        const struct text text = tokens[id].text;
        size_t count = 0;
        for (size_t at = 1; at < text.size; at++) {
            const int64_t left = vocabulary_find(vocabulary, (struct text){text.data, at});
            const struct text rest = {text.data + at, text.size - at};
            const int64_t right = left == NO_TOKEN ? NO_TOKEN : vocabulary_find(vocabulary, rest);
            if (right != NO_TOKEN) {
                cuts[count++] = (struct cut){left, right};
            }
        }
        qsort(cuts, count, sizeof(*cuts), by_left_id);
        for (const struct cut *cut = cuts; cut < cuts + count; cut++) {
            if (!vocabulary_add_merge(context, vocabulary, tokens[cut->left].text,
                                      tokens[cut->right].text)) {
                return false;
            }
        }
    }
    return true;
}

bool looks_like_tiktoken(struct text content) {
    const char *start = content.data + (starts_with(content.data, "\xEF\xBB\xBF") ? 3 : 0);
    const size_t digits = strspn(start, BASE64_DIGITS);
    return digits >= 4 && starts_with(start + digits, " 0");
}

bool read_tiktoken(struct context *context, const struct tokenizer_files *files,
                   struct text content, struct vocabulary *vocabulary) {
    vocabulary->kind = VOCABULARY_BYTE_BPE;
    struct text line;
    for (size_t number = 1; take_line(context->arena, &content, &line); number++) {
        if (line.size == 0) {
            continue;
        }
        const struct text encoded = {line.data, strspn(line.data, BASE64_DIGITS)};
        char *end = NULL;
        const int64_t rank = strtoll(line.data + encoded.size, &end, 10);
        if (line.data[encoded.size] != ' ' || end != line.data + line.size) {
            return fail(context->error, FAULT_INPUT,
                        "line %zu is not a token in Base64 and its rank; download the file again",
                        number);
        }
        if (!put_ranked(context, vocabulary, rank, encoded)) {
            return false;
        }
    }
    return derive_merges(context, vocabulary) &&
           pre_tokenizer_from_class(context, files, vocabulary);
}

// Tekken files before version 7 do not list their special tokens.
static const char *const first_tekken_specials[] = {
    "<unk>",
    "<s>",
    "</s>",
    "[INST]",
    "[/INST]",
    "[AVAILABLE_TOOLS]",
    "[/AVAILABLE_TOOLS]",
    "[TOOL_RESULTS]",
    "[/TOOL_RESULTS]",
    "[TOOL_CALLS]",
    "[IMG]",
    "<pad>",
    "[IMG_BREAK]",
    "[IMG_END]",
    "[PREFIX]",
    "[MIDDLE]",
    "[SUFFIX]",
    "[SYSTEM_PROMPT]",
    "[/SYSTEM_PROMPT]",
    "[TOOL_CONTENT]",
};

static bool put_tekken_specials(struct context *context, const cJSON *listed, size_t count,
                                struct vocabulary *vocabulary) {
    const cJSON *entry = cJSON_IsArray(listed) ? listed->child : NULL;
    for (size_t id = 0; id < count; id++) {
        const char *name = json_get_string(entry, "token_str");
        if (listed == NULL && id < COUNT_OF(first_tekken_specials)) {
            name = first_tekken_specials[id];
        }
        if (name == NULL) {
            name = arena_format(context->arena, "<SPECIAL_%zu>", id);
        }
        const struct token token = {json_text(context->arena, name), 0, TOKEN_CONTROL};
        if (!vocabulary_put(context, vocabulary, (int64_t)id, token)) {
            return false;
        }
        entry = entry == NULL ? NULL : entry->next;
    }
    return true;
}

bool read_tekken(struct context *context, const struct tokenizer_files *files, struct text content,
                 struct vocabulary *vocabulary) {
    const cJSON *tree = json_parse(context, "its content", content);
    if (tree == NULL) {
        return false;
    }
    const cJSON *config = json_get(tree, "config");
    const cJSON *ranks = json_get(tree, "vocab");
    const char *pattern = json_get_string(config, "pattern");
    int64_t size = 0;
    int64_t specials = 0;
    if (pattern == NULL || !cJSON_IsArray(ranks) ||
        !json_integer(json_get(config, "default_vocab_size"), &size) ||
        !json_integer(json_get(config, "default_num_special_tokens"), &specials) || specials < 0 ||
        specials > size || size > MOST_TOKENS) {
        return fail(context->error, FAULT_INPUT,
                    "a Tekken file needs \"vocab\", and a \"config\" with a pattern and token "
                    "counts within the limit of %d",
                    MOST_TOKENS);
    }
    *vocabulary = (struct vocabulary){
        .kind = VOCABULARY_BYTE_BPE,
        .role_names = {"<s>", "</s>", "<unk>", [ROLE_PAD] = "<pad>"},
    };
    // The file ranks more tokens than the model uses.
    int64_t id = specials;
    for (const cJSON *entry = ranks->child; entry != NULL && id < size; entry = entry->next, id++) {
        const char *encoded = json_get_string(entry, "token_bytes");
        if (!put_ranked(context, vocabulary, id, text_of(encoded == NULL ? "?" : encoded))) {
            return false;
        }
    }
    const struct splitting splitting = {.steps = {pattern}, .count = 1, .ignores_merges = true};
    return derive_merges(context, vocabulary) &&
           put_tekken_specials(context, json_get(tree, "special_tokens"), (size_t)specials,
                               vocabulary) &&
           pre_tokenizer_from_splitting(context, files, &splitting, vocabulary);
}
