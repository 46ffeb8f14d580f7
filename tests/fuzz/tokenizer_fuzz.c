// The files of a tokenizer and a model card. The first byte picks the file that the rest is; the
// others are small and valid.
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "convert/card/card.h"
#include "convert/tokenizers/tokenizer.h"
#include "tests/fuzz/checkpoint_fuzzing.h"

// In the order of a folder's listing.
static const struct {
    const char *name;
    const char *content; // or NULL, if it is there only when picked
} files[] = {
    {"README.md", NULL},
    {"added_tokens.json", NULL},
    {"chat_template.json", NULL},
    {"generation_config.json", NULL},
    {"merges.txt", "a b\n"},
    {"tekken.json", NULL},
    {"tiktoken.model", NULL},
    {"tokenizer.json", NULL},
    {"tokenizer.model", NULL},
    {"tokenizer_config.json", "{\"tokenizer_class\": \"GPT2Tokenizer\"}"},
    {"vocab.json", "{\"a\": 0, \"b\": 1, \"ab\": 2}"},
    {"vocab.txt", NULL},
};

static struct folder *make_folder(struct arena *arena, size_t picked, struct text content) {
    struct memory_file *present = NULL;
    size_t count = 0;
    for (size_t index = 0; index < COUNT_OF(files); index++) {
        const char *name = files[index].name;
        const bool would_hide =
            equals(files[picked].name, "vocab.txt") && equals(name, "vocab.json");
        if (index == picked || (files[index].content != NULL && !would_hide)) {
            const struct text text = index == picked ? content : text_of(files[index].content);
            *arena_push(arena, present, count) = (struct memory_file){name, text.data, text.size};
        }
    }
    return folder_in_memory(arena, present, count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) {
        return 0;
    }
    struct error error = {0};
    struct context context = {arena_create(abort), &error, NULL};
    struct folder *folder = make_folder(context.arena, data[0] % COUNT_OF(files),
                                        (struct text){(const char *)data + 1, size - 1});
    const struct tokenizer_request tokenizer = {.folder = folder, .vocabulary_size = 16};
    struct model model = {0};
    if (tokenizer_convert(&context, &tokenizer, &model.metadata) &&
        card_convert(&context, &(struct card_request){.folder = folder}, &model)) {
        assert(metadata_get(&model.metadata, "tokenizer.ggml.tokens")->count == 16);
        assert(metadata_integer(&model.metadata, "tokenizer.ggml.eos_token_id", 0) < 16);
        const char *name = card_file_name(context.arena, &model, false);
        assert(strchr(name, '/') == NULL && name[0] != '.' && strlen(name) < 240);
    } else {
        assert(error.fault == FAULT_INPUT);
    }
    arena_destroy(context.arena);
    return 0;
}
