#include "convert/tokenizers/tokenizer.h"

#include <inttypes.h>
#include <string.h>

#include "convert/tokenizers/added_tokens.h"
#include "convert/tokenizers/chat_templates.h"
#include "convert/tokenizers/choose_file.h"
#include "convert/tokenizers/pre_tokenizers.h"
#include "convert/tokenizers/rows.h"
#include "convert/tokenizers/runtime_fit.h"
#include "convert/tokenizers/special_tokens.h"
#include "convert/tokenizers/token_list.h"

static const char *const runtime_models[] = {
    [VOCABULARY_BYTE_BPE] = "gpt2",       [VOCABULARY_TEXT_BPE] = "gemma4",
    [VOCABULARY_SENTENCEPIECE] = "llama", [VOCABULARY_WORDPIECE] = "bert",
    [VOCABULARY_UNIGRAM] = "t5",
};

static bool read_first(struct context *context, const struct tokenizer_files *files,
                       const char *name, const cJSON **tree) {
    return folder_read_json(context, place_with(&files->places, name), name, tree);
}

// When a model stops is for the model to say, whoever's tokenizer it has.
static bool read_generation(struct context *context, struct tokenizer_files *files) {
    const struct tokenizer_request *request = files->request;
    struct folder *const folders[] = {request->adapter, request->folder, request->chosen};
    for (size_t index = 0; index < COUNT_OF(folders) && files->generation == NULL; index++) {
        if (folders[index] != NULL &&
            !folder_read_json(context, folders[index], "generation_config.json",
                              &files->generation)) {
            return false;
        }
    }
    return true;
}

static bool open_files(struct context *context, struct tokenizer_files *files) {
    const struct tokenizer_request *request = files->request;
    files->places = places_of(request->folder, request->adapter, request->chosen);
    files->folder = files->places.vocabulary;
    if (request->chosen != NULL && !vocabulary_is_in(request->chosen)) {
        return fail(context->error, FAULT_INPUT, "%s: has no tokenizer.json or other vocabulary",
                    request->chosen->name);
    }
    if (!read_first(context, files, "tokenizer.json", &files->tokenizer) ||
        !read_first(context, files, "tokenizer_config.json", &files->config) ||
        !read_first(context, files, "special_tokens_map.json", &files->special_map) ||
        !read_generation(context, files)) {
        return false;
    }
    files->class = files->tokenizer == NULL
                       ? tokenizer_class_find(files->config, files->request->config)
                       : tokenizer_class_find(NULL, NULL);
    return true;
}

static bool is_architecture(const struct tokenizer_files *files, const char *part) {
    return files->request->architecture != NULL && strstr(files->request->architecture, part);
}

// The map is the size of a trie, the trie, and the strings that it points to.
static bool check_character_map(struct context *context, struct text map) {
    uint32_t trie_size = UINT32_MAX;
    if (map.size >= sizeof(trie_size)) {
        memcpy(&trie_size, map.data, sizeof(trie_size));
    }
    return map.size == 0 || (uint64_t)trie_size + sizeof(trie_size) < map.size ||
           fail(context->error, FAULT_INPUT,
                "the tokenizer's character map is cut short; download its files again");
}

static void write_names(struct arena *arena, const struct tokenizer_files *files,
                        const struct vocabulary *vocabulary, struct metadata *metadata) {
    const char *model = runtime_models[vocabulary->kind];
    const char *pre_tokenizer = vocabulary->pre_tokenizer;
    const char *chosen = files->request->pre_tokenizer;
    if (vocabulary->kind == VOCABULARY_TEXT_BPE) {
        // The runtime's "gemma4" model always takes the pre-tokenizer of that name.
        pre_tokenizer = chosen != NULL ? chosen : model;
        model = equals(pre_tokenizer, model) ? model : runtime_models[VOCABULARY_BYTE_BPE];
    }
    metadata_set_string(arena, metadata, "tokenizer.ggml.model", model);
    metadata_set_string(arena, metadata, "tokenizer.ggml.pre",
                        pre_tokenizer != NULL ? pre_tokenizer : "default");
}

static void write_settings(struct arena *arena, const struct tokenizer_files *files,
                           const struct vocabulary *vocabulary, struct metadata *metadata) {
    const struct {
        const char *key;
        enum choice choice;
    } settings[] = {
        {"tokenizer.ggml.add_space_prefix", vocabulary->adds_space_prefix},
        {"tokenizer.ggml.remove_extra_whitespaces", vocabulary->removes_extra_spaces},
        {"tokenizer.ggml.normalizer.nfc", vocabulary->composes},
        {"tokenizer.ggml.normalizer.lowercase", vocabulary->lowercases},
        {"tokenizer.ggml.normalizer.strip_accents", vocabulary->strips_accents},
        {"tokenizer.ggml.clean_spaces", choice_in(files->config, "clean_up_tokenization_spaces")},
    };
    for (size_t index = 0; index < COUNT_OF(settings); index++) {
        choice_write(arena, metadata, settings[index].key, settings[index].choice);
    }
    if (vocabulary->prepend_scheme != NULL) {
        metadata_set_string(arena, metadata, "tokenizer.ggml.metaspace.prepend_scheme",
                            vocabulary->prepend_scheme);
    }
    const struct text map = vocabulary->character_map;
    if (map.size > 0) {
        metadata_set_array(arena, metadata, "tokenizer.ggml.precompiled_charsmap", VALUE_U8,
                           arena_copy(arena, map.data, map.size), map.size);
    }
    if (is_architecture(files, "bert")) {
        int64_t count = 1;
        (void)json_integer(json_get(files->request->text_config, "type_vocab_size"), &count);
        metadata_set_u32(arena, metadata, "tokenizer.ggml.token_type_count", (uint32_t)count);
    }
}

static bool check_size(struct context *context, const struct vocabulary *vocabulary, int64_t rows) {
    if (vocabulary->count == 0) {
        return fail(context->error, FAULT_INPUT, "the tokenizer has no tokens");
    }
    return rows <= MOST_TOKENS ||
           fail(context->error, FAULT_INPUT,
                "a vocabulary of %" PRId64 " tokens is beyond the limit of %d", rows, MOST_TOKENS);
}

static bool convert(struct context *scratch, const struct tokenizer_request *request,
                    struct arena *arena, struct metadata *metadata) {
    struct tokenizer_files files = {.request = request};
    struct vocabulary vocabulary = {0};
    if ((request->pre_tokenizer && !pre_tokenizer_check_name(scratch, request->pre_tokenizer)) ||
        !open_files(scratch, &files) || !vocabulary_read(scratch, &files, &vocabulary) ||
        !added_tokens_read(scratch, &files, &vocabulary)) {
        return false;
    }
    const int64_t rows =
        request->vocabulary_size > 0 ? request->vocabulary_size : (int64_t)vocabulary.count;
    struct special_tokens special;
    if (!check_size(scratch, &vocabulary, rows) ||
        !vocabulary_fit_runtime(scratch, &files, &vocabulary) ||
        !check_character_map(scratch, vocabulary.character_map) ||
        !special_tokens_find(scratch, &files, &vocabulary, rows, &special)) {
        return fail_within(scratch->error, "%s", request->folder->name);
    }
    write_names(arena, &files, &vocabulary, metadata);
    token_list_write(scratch, &vocabulary, (size_t)rows, arena, metadata);
    special_tokens_write(arena, &special, metadata);
    write_settings(arena, &files, &vocabulary, metadata);
    return chat_templates_convert(scratch, &files, arena, metadata) &&
           (rows_check(scratch, request, &vocabulary, rows, metadata) ||
            fail_within(scratch->error, "%s", files.folder->name));
}

bool tokenizer_convert(struct context *context, const struct tokenizer_request *request,
                       struct metadata *metadata) {
    // A parsed tokenizer.json is several times the size of the keys made from it.
    struct context scratch = {arena_create_scratch(context->arena), context->error,
                              context->listener};
    const bool is_done = convert(&scratch, request, context->arena, metadata);
    arena_destroy(scratch.arena);
    return is_done;
}
