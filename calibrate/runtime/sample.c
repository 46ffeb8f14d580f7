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
                                  const char *text) {
    int32_t size = (int32_t)strlen(text);
    int32_t count = -llama_tokenize(vocabulary, text, size, NULL, 0, false, true);
    struct token_list list = {arena_new(arena, int32_t, (size_t)count + 1), count, count};
    llama_tokenize(vocabulary, text, size, list.items, count, false, true);
    return list;
}

static void append_text(struct arena *arena, const struct llama_vocab *vocabulary,
                        const struct sample *sample, struct token_list *list) {
    struct token_list preamble = tokenize(arena, vocabulary, sample->preamble);
    struct token_list body = tokenize(arena, vocabulary, sample->body);
    int32_t start = llama_vocab_bos(vocabulary);
    if (llama_vocab_get_add_bos(vocabulary) && start != LLAMA_TOKEN_NULL &&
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

int64_t sample_tokenize(struct arena *arena, const struct llama_model *model,
                        const struct sample *sample, int32_t *tokens) {
    const struct llama_vocab *vocabulary = llama_model_get_vocab(model);
    int64_t trained = llama_model_n_ctx_train(model);
    struct token_list list = {
        tokens, 0, trained > 0 ? MIN(sample->most_tokens, trained) : sample->most_tokens};
    if (sample->body != NULL && llama_vocab_type(vocabulary) != LLAMA_VOCAB_TYPE_NONE) {
        append_text(arena, vocabulary, sample, &list);
    }
    uint64_t size = (uint64_t)llama_vocab_n_tokens(vocabulary);
    if (list.count >= LEAST_TOKENS) {
        return list.count;
    }
    for (list.count = 0; sample->may_be_random && size > 0 && list.count < list.most;) {
        uint64_t mixed = (uint64_t)(list.count + 1) * 0x9E3779B97F4A7C15U;
        append(&list, &(int32_t){(int32_t)((mixed >> 32) % size)}, 1);
    }
    return sample->may_be_random ? list.count : 0;
}
