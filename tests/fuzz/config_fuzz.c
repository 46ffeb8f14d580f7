// A config, a NUL, and a safetensors file, through the family engine and into a GGUF header.
#include <assert.h>

#include "convert/convert.h"
#include "gguf/layout.h"
#include "tests/fuzz/checkpoint_fuzzing.h"

#define TEXT_FILE(name, text)                                                                      \
    { name, text, sizeof(text) - 1 }

static void convert_and_lay_out(struct context *context, struct folder *folder,
                                struct convert_options options) {
    struct model model = {0};
    if (!convert_model(context, folder, &options, &model)) {
        assert(context->error->fault == FAULT_INPUT || context->error->fault == FAULT_USAGE);
        return;
    }
    struct plan plan = plan_copy(context->arena, &model);
    gguf_lay_out(context, &plan, "out.gguf", &(struct layout_options){0}, &(struct layout){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct memory_file config = take_text("config.json", &data, &size);
    const struct memory_file files[] = {
        config,
        TEXT_FILE("merges.txt", "a b\n"),
        {"model.safetensors", data, size},
        TEXT_FILE("tokenizer_config.json", "{\"tokenizer_class\": \"GPT2Tokenizer\"}"),
        TEXT_FILE("vocab.json", "{\"a\": 0, \"b\": 1, \"ab\": 2}"),
    };
    struct error error;
    struct context context = {.arena = arena_create(abort), .error = &error};
    struct folder *folder = folder_in_memory(context.arena, files, COUNT_OF(files));
    // Without weights, the keys of every family are still worked out.
    convert_and_lay_out(&context, folder, (struct convert_options){.vocabulary_only = size == 0});
    if (memmem(config.data, config.size, "_config", strlen("_config")) != NULL) {
        convert_and_lay_out(&context, folder, (struct convert_options){.projector = true});
    }
    arena_destroy(context.arena);
    return 0;
}
