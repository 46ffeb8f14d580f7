#include "calibrate/runtime/sample.h"

#include <llama.h>
#include <string.h>

#include "core/support/numbers.h"

// Fewer say too little of a model. A vocabulary that lacks most letters may give none at all.
#define LEAST_TOKENS 16

struct token_list {
    int32_t *items;
    int64_t count;
    int64_t most;
};

static void append(struct token_list *list, const int32_t *tokens, int64_t count) {
    count = MIN(count, list->most - list->count);
    memcpy(list->items + list->count, tokens, count * sizeof *tokens);
    list->count += count;
}

static struct token_list tokenize(struct arena *arena, const struct llama_vocab *vocabulary,
                                  struct text text, bool reads_special) {
    int32_t size = (int32_t)text.size;
    int32_t count =
        -llama_tokenize(vocabulary, text.data, size, NULL, 0, !reads_special, reads_special);
    struct token_list list = {arena_new(arena, int32_t, (size_t)count + 1), count, count};
    llama_tokenize(vocabulary, text.data, size, list.items, count, !reads_special, reads_special);
    return list;
}

// The token that the model wants before a text, or LLAMA_TOKEN_NULL.
static int32_t start_token(const struct llama_vocab *vocabulary) {
    return llama_vocab_get_add_bos(vocabulary) ? llama_vocab_bos(vocabulary) : LLAMA_TOKEN_NULL;
}

static void append_text(struct arena *arena, const struct llama_vocab *vocabulary,
                        const struct sample *sample, struct token_list *list) {
    struct token_list preamble = tokenize(arena, vocabulary, text_of(sample->preamble), true);
    struct token_list body = tokenize(arena, vocabulary, text_of(sample->body), true);
    int32_t start = start_token(vocabulary);
    if (start != LLAMA_TOKEN_NULL &&
        (preamble.count > 0 ? preamble.items : body.items)[0] != start) {
        append(list, &start, 1);
    }
    int64_t kept = list->most / 16; // at each end
    if (preamble.count > 2 * kept) {
        append(list, preamble.items, kept);
        append(list, preamble.items + preamble.count - kept, kept);
    } else {
        append(list, preamble.items, preamble.count);
    }
    append(list, body.items, body.count);

    int32_t end = llama_vocab_get_add_eos(vocabulary)   ? llama_vocab_eos(vocabulary)
                  : llama_vocab_get_add_sep(vocabulary) ? llama_vocab_sep(vocabulary)
                                                        : LLAMA_TOKEN_NULL;
    if (end != LLAMA_TOKEN_NULL) {
        list->count -= list->count == list->most;
        append(list, &end, 1);
    }
}

static void append_document(struct arena *arena, const struct llama_vocab *vocabulary,
                            struct text text, bool reads_special, struct token_list *list) {
    struct token_list document = tokenize(arena, vocabulary, text, reads_special);
    int32_t start = start_token(vocabulary);
    if (reads_special && start != LLAMA_TOKEN_NULL && document.items[0] != start) {
        append(list, &start, 1);
    }
    append(list, document.items, document.count);
    // A chat ends with a token of its own, and perhaps a newline.
    bool is_ended = !reads_special;
    for (int64_t index = MAX(document.count - 2, (int64_t)0); index < document.count; index++) {
        is_ended = is_ended || llama_vocab_is_eog(vocabulary, document.items[index]);
    }
    int32_t end = llama_vocab_eos(vocabulary);
    if (!is_ended && end != LLAMA_TOKEN_NULL) {
        append(list, &end, 1);
    }
}

static struct chunks cut_corpus(struct arena *arena, const struct llama_vocab *vocabulary,
                                const struct sample *sample, int64_t longest) {
    const struct corpus *corpus = sample->corpus;
    struct token_list list = {arena_new(arena, int32_t, sample->most_tokens), 0,
                              sample->most_tokens};
    for (size_t index = 0; index < corpus->document_count && list.count < list.most &&
                           llama_vocab_type(vocabulary) != LLAMA_VOCAB_TYPE_NONE;
         index++) {
        append_document(arena, vocabulary, corpus->documents[index], corpus->reads_special, &list);
    }
    int64_t length = MIN(corpus->chunk_tokens, longest);
    while (list.count / length < corpus->least_chunks && length / 2 >= LEAST_TOKENS) {
        length /= 2;
    }
    struct chunks chunks = {list.items, length, list.count / length};
    int32_t start = start_token(vocabulary);
    for (int64_t chunk = 0; start != LLAMA_TOKEN_NULL && chunk < chunks.count; chunk++) {
        chunks.tokens[chunk * length] = start;
    }
    return chunks;
}

struct chunks sample_tokenize(struct arena *arena, const struct llama_model *model,
                              const struct sample *sample) {
    const struct llama_vocab *vocabulary = llama_model_get_vocab(model);
    int64_t trained = llama_model_n_ctx_train(model);
    int64_t longest = trained > 0 ? trained : INT32_MAX;
    if (sample->corpus != NULL) {
        return cut_corpus(arena, vocabulary, sample, longest);
    }
    int64_t most = MIN(sample->most_tokens, longest);
    struct token_list list = {arena_new(arena, int32_t, most), 0, most};
    if (sample->body != NULL && llama_vocab_type(vocabulary) != LLAMA_VOCAB_TYPE_NONE) {
        append_text(arena, vocabulary, sample, &list);
    }
    uint64_t size = (uint64_t)llama_vocab_n_tokens(vocabulary);
    if (list.count >= LEAST_TOKENS) {
        return (struct chunks){list.items, list.count, 1};
    }
    for (list.count = 0; sample->may_be_random && size > 0 && list.count < list.most;) {
        uint64_t mixed = (uint64_t)(list.count + 1) * 0x9E3779B97F4A7C15U;
        append(&list, &(int32_t){(int32_t)((mixed >> 32) % size)}, 1);
    }
    return (struct chunks){list.items, list.count, list.count > 0};
}
