#include "convert/card/phi3_name.h"

#include <string.h>

static bool has_token(const struct value *tokens, const char *wanted) {
    struct text token;
    for (size_t id = 0; value_text(tokens, id, &token); id++) {
        if (equals(token.data, wanted)) {
            return true;
        }
    }
    return false;
}

void avoid_phi3_name(struct context *context, struct metadata *metadata) {
    static const char *const needed[] = {"<unk>", "<s>", "</s>", "<|endoftext|>"};
    static const char *const marks[] = {"phi3", "phi-3"};
    const struct value *tokens = metadata_get(metadata, "tokenizer.ggml.tokens");
    const char *name = metadata_string(metadata, "general.name", "");
    const char *safe = name;
    for (size_t index = 0; index < COUNT_OF(marks); index++) {
        const char *mark = strcasestr(safe, marks[index]);
        for (; mark != NULL; mark = strcasestr(safe, marks[index])) {
            const char *phi = arena_copy(context->arena, mark, strlen("phi"));
            const char *found = arena_copy(context->arena, mark, strlen(marks[index]));
            safe = text_replace(context->arena, safe, found,
                                arena_format(context->arena, "%s 3", phi));
        }
    }
    for (size_t index = 0; safe != name && tokens != NULL && index < COUNT_OF(needed); index++) {
        if (!has_token(tokens, needed[index])) {
            note(context->listener, NOTE_NOTICE,
                 "the model is named '%.80s', so that llama.cpp does not expect Phi-3's tokens",
                 safe);
            metadata_set_string(context->arena, metadata, "general.name", safe);
            return;
        }
    }
}
