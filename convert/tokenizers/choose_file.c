#include "convert/tokenizers/choose_file.h"

#include <fnmatch.h>

#include "convert/tokenizers/formats.h"

// Tried in order, where there is no tokenizer.json.
static const struct format {
    const char *pattern;
    vocabulary_reader *read;
    bool needs_fairseq_class; // the ids in the file are not the model's, and classes differ
} formats[] = {
    {"tekken.json", read_tekken, false},
    {"tokenizer.model", read_sentencepiece, false},
    {"tokenizer.model.v[0-9]*", read_sentencepiece, false},
    {"spiece.model", read_sentencepiece, false},
    {"sentencepiece.bpe.model", read_sentencepiece, true},
    {"tiktoken.model", read_tiktoken, false},
    {"*.tiktoken", read_tiktoken, false},
    {"vocab.json", read_vocabulary_json, false},
    {"vocab.txt", read_word_list, false},
};

static bool read_file(struct context *context, const struct tokenizer_files *files,
                      const char *name, vocabulary_reader *read, struct vocabulary *vocabulary) {
    struct bytes *bytes = folder_open(context, files->folder, name);
    struct text content;
    if (bytes == NULL || !bytes_read_all(context, bytes, &content)) {
        return false;
    }
    if (bytes_stand_in(bytes) != NULL) {
        return bytes_fail_not_a(bytes, "a vocabulary", context->error);
    }
    if (read == read_sentencepiece && looks_like_tiktoken(content)) {
        read = read_tiktoken;
    }
    if ((read != read_sentencepiece && !text_decode_file(context, content, &content)) ||
        !read(context, files, content, vocabulary)) {
        return fail_within(context->error, "%s", bytes->name);
    }
    return true;
}

static bool has_same_pieces(const struct vocabulary *vocabulary, const struct vocabulary *trained) {
    if (trained->kind != vocabulary->kind || trained->count != vocabulary->count) {
        return false;
    }
    // Fine-tunes rename control tokens in tokenizer.json alone.
    for (size_t id = 0; id < trained->count; id++) {
        if (!vocabulary_has(vocabulary, (int64_t)id) ||
            (trained->tokens[id].type == TOKEN_NORMAL &&
             !text_equals(trained->tokens[id].text, vocabulary->tokens[id].text))) {
            return false;
        }
    }
    return true;
}

// tokenizer.json keeps only the order of SentencePiece's scores. The file that it was made from
// has the scores themselves, unless it is stale or was never downloaded.
static bool take_trained_scores(struct context *context, const struct tokenizer_files *files,
                                struct vocabulary *vocabulary) {
    struct vocabulary trained = {0};
    if (vocabulary->kind != VOCABULARY_SENTENCEPIECE ||
        !folder_has(files->folder, "tokenizer.model")) {
        return true;
    }
    const bool is_read = read_file(context, files, "tokenizer.model", read_sentencepiece, &trained);
    if (!is_read && context->error->fault != FAULT_INPUT) {
        return false;
    }
    if (!is_read || !has_same_pieces(vocabulary, &trained)) {
        *context->error = (struct error){0};
        note(context->listener, NOTE_NOTICE,
             "tokenizer.model does not match tokenizer.json, and is ignored");
        return true;
    }
    for (size_t id = 0; id < trained.count; id++) {
        const struct token *piece = &trained.tokens[id];
        vocabulary->tokens[id].score = piece->score;
        // tokenizer.json lists the pieces that it matches whole among its added tokens.
        if (piece->type != TOKEN_USER_DEFINED &&
            text_equals(piece->text, vocabulary->tokens[id].text)) {
            vocabulary->tokens[id].type = piece->type;
        }
    }
    return true;
}

bool vocabulary_is_in(const struct folder *folder) {
    for (size_t index = 0; index < folder->file_count; index++) {
        for (size_t row = 0; row < COUNT_OF(formats); row++) {
            if (fnmatch(formats[row].pattern, folder->files[index], FNM_PATHNAME) == 0) {
                return true;
            }
        }
    }
    return folder_has(folder, "tokenizer.json");
}

bool vocabulary_read(struct context *context, const struct tokenizer_files *files,
                     struct vocabulary *vocabulary) {
    const struct folder *folder = files->folder;
    if (files->tokenizer != NULL) {
        if (!read_tokenizer_json(context, files, vocabulary)) {
            return fail_within(context->error, "%s/tokenizer.json", folder->name);
        }
        return take_trained_scores(context, files, vocabulary);
    }
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++) {
        for (size_t index = 0; index < folder->file_count; index++) {
            const char *name = folder->files[index];
            if (fnmatch(format->pattern, name, FNM_PATHNAME) != 0) {
                continue;
            }
            if (format->needs_fairseq_class && !files->class->has_fairseq_ids) {
                return fail(context->error, FAULT_INPUT,
                            "%s/%s: the model's ids are known only for XLM-RoBERTa's tokenizer; "
                            "add the model's tokenizer.json",
                            folder->name, name);
            }
            return read_file(context, files, name, format->read, vocabulary);
        }
    }
    return fail(context->error, FAULT_INPUT,
                "%s: has no tokenizer.json, tokenizer.model or other vocabulary; name the "
                "model that it was trained from, or the folder where the trainer saved the "
                "tokenizer, with --tokenizer FOLDER or --tokenizer ORG/REPO",
                folder->name);
}

struct places places_of(struct folder *model, struct folder *adapter, struct folder *chosen) {
    const bool replaces = vocabulary_is_in(model) || (adapter != NULL && vocabulary_is_in(adapter));
    struct folder *const in_order[] = {replaces ? chosen : NULL, adapter, model,
                                       replaces ? NULL : chosen};
    struct places places = {0};
    for (size_t index = 0; index < COUNT_OF(in_order); index++) {
        struct folder *folder = in_order[index];
        if (folder == NULL) {
            continue;
        }
        places.folders[places.count++] = folder;
        if (places.vocabulary == NULL && vocabulary_is_in(folder)) {
            places.vocabulary = folder;
        }
    }
    if (places.vocabulary == NULL) {
        places.vocabulary = chosen != NULL ? chosen : model;
    }
    return places;
}
