#include "convert/tokenizers/token_list.h"

#include <string.h>

#define PADDING_SCORE (-10000.0F)

static void cut(struct context *context, struct vocabulary *vocabulary, size_t rows) {
    size_t dropped = 0;
    const char *first = NULL;
    for (size_t id = rows; id < vocabulary->count; id++) {
        if (vocabulary->tokens[id].type != TOKEN_ABSENT && dropped++ == 0) {
            first = vocabulary->tokens[id].text.data;
        }
    }
    if (dropped == 0) {
        return;
    }
    note(context->listener, NOTE_DETAIL,
         "the embedding has %zu rows, so %zu of the tokenizer's tokens %s dropped, from '%.80s' on",
         rows, dropped, dropped == 1 ? "is" : "are", first);
    size_t kept = 0;
    for (size_t index = 0; index < vocabulary->merge_count; index++) {
        const struct text merge = vocabulary->merges[index];
        if (vocabulary_find_merged(context->arena, vocabulary, merge) < (int64_t)rows) {
            vocabulary->merges[kept++] = merge;
        }
    }
    vocabulary->merge_count = kept;
}

// WordPiece marks the pieces that continue a word; the runtime, those that start one.
static struct token respell_wordpiece(struct arena *arena, const struct vocabulary *vocabulary,
                                      struct token token) {
    if (token.type == TOKEN_USER_DEFINED &&
        vocabulary_find(vocabulary, text_of(arena_format(arena, "##%s", token.text.data))) !=
            NO_TOKEN) {
        token.type = TOKEN_NORMAL; // or the two would be spelled alike
    }
    if (token.type == TOKEN_NORMAL) {
        token.text = starts_with(token.text.data, "##")
                         ? (struct text){token.text.data + 2, token.text.size - 2}
                         : text_of(arena_format(arena, SPACE_MARK "%s", token.text.data));
    }
    return token;
}

static struct token respell(struct arena *arena, const struct vocabulary *vocabulary, size_t id) {
    struct token token = vocabulary->tokens[id];
    if (vocabulary->kind == VOCABULARY_WORDPIECE) {
        return respell_wordpiece(arena, vocabulary, token);
    }
    // The runtime looks for added tokens in the text before it marks the spaces.
    if (vocabulary_has_scores(vocabulary) && token.type == TOKEN_USER_DEFINED &&
        strstr(token.text.data, SPACE_MARK) && !equals(token.text.data, SPACE_MARK)) {
        token.text = text_of(text_replace(arena, token.text.data, SPACE_MARK, " "));
    }
    return token;
}

// The runtime aborts on two equal tokens, and reads each only up to its first NUL. Of two, the
// later is the one that a tokenizer gives out.
static struct map drop_repeats(struct context *context, struct token *tokens, size_t count) {
    struct map seen = {0};
    size_t repeats = 0;
    for (size_t id = 0; id < count; id++) {
        if (tokens[id].type == TOKEN_ABSENT || tokens[id].text.data[0] == '\0') {
            continue;
        }
        const struct text read = text_of(tokens[id].text.data);
        const size_t earlier = map_put(context->arena, &seen, read, id);
        if (earlier == MAP_ABSENT) {
            continue;
        }
        const bool is_whole = read.size == tokens[id].text.size;
        tokens[is_whole ? earlier : id].type = TOKEN_ABSENT;
        map_put(context->arena, &seen, read, is_whole ? id : earlier);
        repeats++;
    }
    if (repeats > 0) {
        note(context->listener, NOTE_NOTICE, "%zu repeated %s marked as unused", repeats,
             repeats == 1 ? "token is" : "tokens are");
    }
    return seen;
}

static struct token *fit(struct context *context, const struct vocabulary *vocabulary,
                         size_t rows) {
    struct token *tokens = arena_new(context->arena, struct token, rows);
    for (size_t id = 0; id < rows && id < vocabulary->count; id++) {
        tokens[id] = respell(context->arena, vocabulary, id);
    }
    const struct map seen = drop_repeats(context, tokens, rows);
    for (size_t id = 0; id < rows; id++) {
        if (tokens[id].type == TOKEN_ABSENT) {
            const char *name = arena_format(context->arena, "[PAD%zu]", id);
            for (int again = 2; map_get(&seen, text_of(name)) != MAP_ABSENT; again++) {
                name = arena_format(context->arena, "[PAD%zu_%d]", id, again);
            }
            tokens[id] = (struct token){text_of(name), PADDING_SCORE, TOKEN_UNUSED};
        }
    }
    return tokens;
}

static struct text copy(struct arena *arena, struct text text) {
    return (struct text){arena_copy(arena, text.data, text.size), text.size};
}

void token_list_write(struct context *scratch, struct vocabulary *vocabulary, size_t rows,
                      struct arena *arena, struct metadata *metadata) {
    cut(scratch, vocabulary, rows);
    const struct token *tokens = fit(scratch, vocabulary, rows);
    struct text *texts = arena_new(arena, struct text, rows);
    float *scores = arena_new(arena, float, rows);
    int32_t *types = arena_new(arena, int32_t, rows);
    for (size_t id = 0; id < rows; id++) {
        texts[id] = copy(arena, tokens[id].text);
        scores[id] = tokens[id].score;
        types[id] = (int32_t)tokens[id].type;
    }
    metadata_set_array(arena, metadata, "tokenizer.ggml.tokens", VALUE_STRING, texts, rows);
    if (vocabulary_has_scores(vocabulary)) {
        metadata_set_array(arena, metadata, "tokenizer.ggml.scores", VALUE_F32, scores, rows);
    }
    metadata_set_array(arena, metadata, "tokenizer.ggml.token_type", VALUE_I32, types, rows);
    if (vocabulary_has_merges(vocabulary)) {
        struct text *merges = arena_new(arena, struct text, vocabulary->merge_count);
        for (size_t index = 0; index < vocabulary->merge_count; index++) {
            merges[index] = copy(arena, vocabulary->merges[index]);
        }
        metadata_set_array(arena, metadata, "tokenizer.ggml.merges", VALUE_STRING, merges,
                           vocabulary->merge_count);
    }
}
