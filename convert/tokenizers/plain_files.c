// The oldest formats.
//     vocab.json   {"token": id, ...}, in GPT-2's spelling of bytes
//     merges.txt   an optional "#version" line, then "left right" on each line
//     vocab.txt    WordPiece: a token on each line
#include <string.h>

#include "convert/tokenizers/formats.h"
#include "convert/tokenizers/pre_tokenizers.h"

static bool read_merges(struct context *context, struct text rest, struct vocabulary *vocabulary) {
    struct text line;
    for (size_t number = 1; take_line(context->arena, &rest, &line); number++) {
        if (line.size == 0 || (number == 1 && starts_with(line.data, "#version"))) {
            continue;
        }
        const size_t left = strcspn(line.data, " ");
        const char *right = line.data + left + strspn(line.data + left, " ");
        const size_t right_size = strcspn(right, " ");
        if (left == 0 || right_size == 0 || right[right_size + strspn(right + right_size, " ")]) {
            return fail(context->error, FAULT_INPUT,
                        "line %zu of merges.txt is not two tokens and a space: '%.80s'", number,
                        line.data);
        }
        if (!vocabulary_add_merge(context, vocabulary, (struct text){line.data, left},
                                  (struct text){right, right_size})) {
            return false;
        }
    }
    return true;
}

bool read_vocabulary_json(struct context *context, const struct tokenizer_files *files,
                          struct text content, struct vocabulary *vocabulary) {
    if (!folder_has(files->folder, "merges.txt")) {
        return fail(context->error, FAULT_INPUT,
                    "merges.txt is not beside it; copy that file or tokenizer.json from the model");
    }
    const cJSON *tree = json_parse(context, "its content", content);
    struct text merges;
    vocabulary->kind = VOCABULARY_BYTE_BPE;
    return tree != NULL && vocabulary_put_members(context, vocabulary, tree) &&
           folder_read_text(context, files->folder, "merges.txt", &merges) &&
           read_merges(context, merges, vocabulary) &&
           pre_tokenizer_from_class(context, files, vocabulary);
}

bool read_word_list(struct context *context, const struct tokenizer_files *files,
                    struct text content, struct vocabulary *vocabulary) {
    vocabulary->kind = VOCABULARY_WORDPIECE;
    vocabulary->lowercases = choice_of(choice_in(files->config, "do_lower_case") != STATED_NO);
    vocabulary->strips_accents = choice_in(files->config, "strip_accents");
    struct text line;
    for (int64_t id = 0; take_line(context->arena, &content, &line); id++) {
        if (!vocabulary_put(context, vocabulary, id, (struct token){line, 0, TOKEN_NORMAL})) {
            return false;
        }
    }
    return true;
}
