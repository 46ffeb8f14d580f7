#include "convert/tokenizers/rows.h"

#include <inttypes.h>
#include <string.h>

#include "convert/differences.h"

// Releases pad their embedding with up to a few thousand rows, and by a few percent.
#define MOST_PADDING_ROWS 2048
#define ROWS_PER_PADDING_ROW 8

#define WAY_OUT "name the tokenizer that the model was trained with, with --tokenizer"

// Some releases list a special token, such as a pad, that their model never sees.
static bool can_occur(const struct token *token, const char *template) {
    return token->type != TOKEN_ABSENT &&
           (token->type != TOKEN_CONTROL || strstr(template, token->text.data) != NULL);
}

bool rows_check(struct context *context, const struct tokenizer_request *request,
                const struct vocabulary *vocabulary, int64_t rows,
                const struct metadata *metadata) {
    const int64_t spare = rows - (int64_t)vocabulary->count;
    if (spare > MOST_PADDING_ROWS && spare > rows / ROWS_PER_PADDING_ROW) {
        return difference_accept(context, request->accepts_differences,
                                 "the tokenizer has %zu tokens for the embedding's %" PRId64
                                 " rows, which is far more than padding; " WAY_OUT,
                                 vocabulary->count, rows);
    }
    const char *template = metadata_string(metadata, "tokenizer.chat_template", "");
    for (size_t id = (size_t)rows; id < vocabulary->count; id++) {
        if (!keep_going(context->listener, context->error)) {
            return false;
        }
        if (can_occur(&vocabulary->tokens[id], template)) {
            return difference_accept(
                context, request->accepts_differences,
                "the tokenizer has %zu tokens and the embedding only %" PRId64
                " rows, so '%.80s' has none; resize the model's embeddings, or " WAY_OUT,
                vocabulary->count, rows, vocabulary->tokens[id].text.data);
        }
    }
    return true;
}
