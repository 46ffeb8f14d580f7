#include "convert/tokenizers/runtime_fit.h"

#include <string.h>

#include "convert/differences.h"

static bool differs(struct context *context, const struct tokenizer_files *files, const char *how) {
    return difference_accept(context, files->request->accepts_differences, "%s", how);
}

// Only the runtime's SentencePiece and Gemma 4 tokenizers spell a rare character in byte tokens.
static bool fit_byte_tokens(struct context *context, const struct tokenizer_files *files,
                            struct vocabulary *vocabulary) {
    if (vocabulary->kind == VOCABULARY_BYTE_BPE || vocabulary->kind == VOCABULARY_WORDPIECE) {
        return true;
    }
    const bool has_bytes = vocabulary_mark_bytes(vocabulary) == 256;
    if (vocabulary->kind != VOCABULARY_UNIGRAM) {
        return has_bytes || differs(context, files,
                                    "the vocabulary lacks byte tokens, so llama.cpp cannot "
                                    "tokenize a character that has no token of its own");
    }
    const char *architecture = files->request->architecture;
    if (!has_bytes || (architecture != NULL && strstr(architecture, "t5") != NULL)) {
        return true;
    }
    vocabulary->kind = VOCABULARY_SENTENCEPIECE;
    return differs(context, files,
                   "llama.cpp has no Unigram with byte tokens; it will merge pieces by score "
                   "instead, which cuts some words differently");
}

// With merges, the runtime adds a space only as Metaspace's scheme "first" or mmBERT does.
static bool fit_prefix_space(struct context *context, const struct tokenizer_files *files,
                             struct vocabulary *vocabulary) {
    if (vocabulary->kind != VOCABULARY_WORDPIECE &&
        choice_in(files->config, "add_prefix_space") == STATED_NO) {
        vocabulary->adds_space_prefix = STATED_NO;
    }
    if (!vocabulary_has_merges(vocabulary)) {
        return true;
    }
    const bool is_wanted = vocabulary->adds_space_prefix == STATED_YES;
    const bool is_first = is_wanted && equals(vocabulary->prepend_scheme, "first");
    vocabulary->prepend_scheme = is_first ? "first" : NULL;
    vocabulary->adds_space_prefix = is_wanted ? STATED_NO : vocabulary->adds_space_prefix;
    return !is_wanted || is_first || equals(files->request->pre_tokenizer, "mmbert") ||
           differs(context, files,
                   "the tokenizer puts a space before each text and llama.cpp will not, so prompts "
                   "would have to start with one");
}

static bool fit_normalizer(struct context *context, const struct tokenizer_files *files,
                           struct vocabulary *vocabulary) {
    if (vocabulary->kind == VOCABULARY_UNIGRAM) {
        return true;
    }
    const bool has_map = vocabulary->character_map.size > 0;
    vocabulary->character_map.size = 0;
    vocabulary->removes_extra_spaces = UNSTATED;
    return !has_map || differs(context, files,
                               "llama.cpp will skip the tokenizer's character map, which respells "
                               "line ends and other characters");
}

bool vocabulary_fit_runtime(struct context *context, const struct tokenizer_files *files,
                            struct vocabulary *vocabulary) {
    return fit_byte_tokens(context, files, vocabulary) &&
           fit_prefix_space(context, files, vocabulary) &&
           fit_normalizer(context, files, vocabulary);
}
