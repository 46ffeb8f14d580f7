#include "convert/tokenizers/special_tokens.h"

#include <inttypes.h>
#include <stdlib.h>

#include "convert/differences.h"
#include "convert/tokenizers/added_tokens.h"
#include "convert/tokenizers/pipeline.h"

static const struct {
    const char *name_key;     // in the tokenizer's configs
    const char *stand_in_key; // BERT's name for it
    const char *id_key;       // in config.json
    const char *gguf_key;
    const char *wordpiece_name;
} roles[ROLE_COUNT] = {
    [ROLE_BOS] = {"bos_token", "cls_token", "bos_token_id", "tokenizer.ggml.bos_token_id", "[CLS]"},
    [ROLE_EOS] = {"eos_token", "sep_token", "eos_token_id", "tokenizer.ggml.eos_token_id", "[SEP]"},
    [ROLE_UNKNOWN] = {"unk_token", NULL, "unk_token_id", "tokenizer.ggml.unknown_token_id",
                      "[UNK]"},
    [ROLE_SEPARATOR] = {"sep_token", NULL, "sep_token_id", "tokenizer.ggml.seperator_token_id",
                        "[SEP]"},
    [ROLE_PAD] = {"pad_token", NULL, "pad_token_id", "tokenizer.ggml.padding_token_id", "[PAD]"},
    [ROLE_MASK] = {"mask_token", NULL, "mask_token_id", "tokenizer.ggml.mask_token_id", "[MASK]"},
};

static const char *const infill_marks[] = {"<|fim_prefix|>",
                                           "<fim_prefix>",
                                           "<fim-prefix>",
                                           "<|code_prefix|>",
                                           "<PRE>",
                                           (SPACE_MARK "<PRE>"),
                                           ("<\uFF5Cfim" SPACE_MARK "begin\uFF5C>")};

struct search {
    struct context *context;
    const struct tokenizer_files *files;
    struct vocabulary *vocabulary;
    int64_t rows;
    struct special_tokens *special;
};

static int64_t id_named(const struct search *search, const char *name) {
    return name == NULL ? NO_TOKEN
                        : added_token_make_special(search->vocabulary,
                                                   json_text(search->context->arena, name));
}

static int64_t id_in_configs(const struct search *search, const char *key) {
    const int64_t id = id_named(search, added_token_name(json_get(search->files->config, key)));
    return id != NO_TOKEN
               ? id
               : id_named(search, added_token_name(json_get(search->files->special_map, key)));
}

// Configs often keep their class's default ids, which may belong to no token at all.
static int64_t id_numbered(const struct search *search, const cJSON *item) {
    int64_t id = NO_TOKEN;
    if (cJSON_IsString(item)) {
        char *end = NULL;
        id = strtoll(item->valuestring, &end, 10);
        if (end == item->valuestring || *end != '\0') {
            return id_named(search, item->valuestring);
        }
    } else if (!json_integer(item, &id)) {
        return NO_TOKEN;
    }
    return vocabulary_has(search->vocabulary, id) ? id : NO_TOKEN;
}

static const cJSON *model_setting(const struct search *search, const char *key) {
    const cJSON *item = json_get(search->files->request->config, key);
    return item != NULL ? item : json_get(search->files->request->text_config, key);
}

static int64_t find_role(const struct search *search, enum role role) {
    int64_t id = id_in_configs(search, roles[role].name_key);
    if (id == NO_TOKEN && roles[role].stand_in_key != NULL) {
        id = id_in_configs(search, roles[role].stand_in_key);
    }
    if (id == NO_TOKEN && search->vocabulary->kind == VOCABULARY_WORDPIECE) {
        id = id_named(search, roles[role].wordpiece_name);
    }
    if (id == NO_TOKEN) {
        id = id_named(search, search->files->class->role_names[role]);
    }
    if (id == NO_TOKEN) {
        const cJSON *item = model_setting(search, roles[role].id_key);
        id = id_numbered(search, cJSON_IsArray(item) ? item->child : item);
    }
    return id != NO_TOKEN ? id : id_named(search, search->vocabulary->role_names[role]);
}

static bool check_has_row(const struct search *search, int64_t id, const char *purpose) {
    return id < search->rows ||
           fail(search->context->error, FAULT_INPUT,
                "the token '%.80s' %s, but its id is %" PRId64
                " and the embedding has only %" PRId64 " rows; resize the model's embeddings, or "
                "use the tokenizer that it was trained with",
                search->vocabulary->tokens[id].text.data, purpose, id, search->rows);
}

static size_t count_other_end_keys(const struct search *search) {
    for (size_t index = 0; index < COUNT_OF(infill_marks); index++) {
        if (vocabulary_find(search->vocabulary, text_of(infill_marks[index])) != NO_TOKEN) {
            return COUNT_OF(other_end_keys) - INFILL_KEYS;
        }
    }
    return COUNT_OF(other_end_keys);
}

static bool add_end(const struct search *search, int64_t id) {
    struct special_tokens *special = search->special;
    if (id == NO_TOKEN || id == special->ids[ROLE_EOS]) {
        return true;
    }
    if (!check_has_row(search, id, "ends generation")) {
        return false;
    }
    if (special->ids[ROLE_EOS] == NO_TOKEN) {
        special->ids[ROLE_EOS] = id;
        return true;
    }
    const char *name = search->vocabulary->tokens[id].text.data;
    for (size_t index = 0; known_ends[index] != NULL; index++) {
        if (equals(name, known_ends[index])) {
            return true;
        }
    }
    const size_t key_count = count_other_end_keys(search);
    for (size_t index = 0; index < key_count; index++) {
        if (special->other_ends[index] == NO_TOKEN || special->other_ends[index] == id) {
            special->other_ends[index] = id;
            return true;
        }
    }
    return difference_accept(
        search->context, search->files->request->accepts_differences,
        "llama.cpp will not stop at the end token '%.80s' (id %" PRId64
        "): this file can name only %zu; give it to the runtime as a stop string",
        name, id, key_count + 1);
}

static bool add_listed_end(const struct search *search, const cJSON *end) {
    const int64_t id = id_numbered(search, end);
    if (cJSON_IsString(end)) {
        note(search->context->listener, NOTE_WARNING,
             "eos_token_id holds the string \"%.80s\" where a number belongs; %s", end->valuestring,
             id == NO_TOKEN ? "it names no token, and is left out" : "that token ends generation");
    }
    return add_end(search, id);
}

static bool add_generation_ends(const struct search *search) {
    const cJSON *ends = json_get(search->files->generation, "eos_token_id");
    if (ends == NULL) {
        ends = model_setting(search, "eos_token_id");
    }
    if (!add_listed_end(search, ends)) {
        return false;
    }
    const cJSON *end = NULL;
    cJSON_ArrayForEach(end, ends) {
        if (!add_listed_end(search, end)) {
            return false;
        }
    }
    // Code Llama ends an infill with this, and no config says so.
    const int64_t infill_end = vocabulary_find(search->vocabulary, text_of(SPACE_MARK "<EOT>"));
    return infill_end >= search->rows || add_end(search, infill_end);
}

// Without a tokenizer.json, the class decides, or else the custom of the vocabulary's format.
static struct framing default_framing(const struct search *search, enum choice *adds_bos,
                                      enum choice *adds_eos) {
    const struct tokenizer_class *class = search->files->class;
    const struct vocabulary *vocabulary = search->vocabulary;
    const bool is_wordpiece = vocabulary->kind == VOCABULARY_WORDPIECE;
    const bool names_own_bos = class->name == NULL && vocabulary->role_names[ROLE_BOS] != NULL;
    if (*adds_bos == UNSTATED) {
        *adds_bos = choice_of(class->adds_bos || is_wordpiece || names_own_bos);
    }
    if (*adds_eos == UNSTATED) {
        *adds_eos = choice_of(class->adds_eos || is_wordpiece);
    }
    const bool is_stated = class->adds_separator || is_wordpiece;
    return (struct framing){.adds_separator = is_stated ? choice_of(!is_wordpiece) : UNSTATED};
}

// What the post-processor adds is what the model saw, whatever the configs call BOS and EOS.
static void apply_framing(const struct search *search) {
    struct special_tokens *special = search->special;
    special->adds_bos = choice_in(search->files->config, "add_bos_token");
    special->adds_eos = choice_in(search->files->config, "add_eos_token");
    const struct framing framing =
        search->files->tokenizer != NULL
            ? pipeline_framing(search->context->arena, search->files->tokenizer)
            : default_framing(search, &special->adds_bos, &special->adds_eos);
    const int64_t first = id_named(search, framing.first);
    const int64_t last = id_named(search, framing.last);
    const int64_t separator = id_named(search, framing.separator);
    special->ids[ROLE_BOS] = first != NO_TOKEN ? first : special->ids[ROLE_BOS];
    special->ids[ROLE_EOS] = last != NO_TOKEN ? last : special->ids[ROLE_EOS];
    special->ids[ROLE_SEPARATOR] = separator != NO_TOKEN ? separator : special->ids[ROLE_SEPARATOR];
    special->adds_separator = framing.adds_separator;
    special->adds_bos = choice_of(special->ids[ROLE_BOS] != NO_TOKEN &&
                                  (first != NO_TOKEN || special->adds_bos == STATED_YES));
    // The runtime's Unigram adds an EOS unless it is told not to.
    if (special->adds_eos != UNSTATED || framing.is_stated ||
        search->vocabulary->kind == VOCABULARY_UNIGRAM) {
        special->adds_eos = choice_of(special->ids[ROLE_EOS] != NO_TOKEN &&
                                      (last != NO_TOKEN || special->adds_eos == STATED_YES));
    }
    if (framing.token_count > (size_t)(first != NO_TOKEN) + (last != NO_TOKEN)) {
        note(search->context->listener, NOTE_WARNING,
             "the tokenizer puts %zu tokens around a text, and llama.cpp only one at each end; a "
             "chat template usually holds the rest",
             framing.token_count);
    }
}

static bool check_flags(const struct search *search) {
    static const char *const keys[] = {"add_bos_token", "add_eos_token"};
    const cJSON *config = search->files->config;
    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        if (json_get(config, keys[index]) != NULL && choice_in(config, keys[index]) == UNSTATED) {
            return fail(search->context->error, FAULT_INPUT,
                        "tokenizer_config.json: %s must be true or false", keys[index]);
        }
    }
    return true;
}

// Trainers switch this on so that each example ends. After a prompt, the token would tell the model
// that the text is over, and llama-completion aborts on such a file.
static void keep_prompts_open(const struct search *search) {
    if (search->files->request->generates_text && search->special->adds_eos == STATED_YES) {
        search->special->adds_eos = STATED_NO;
        note(search->context->listener, NOTE_WARNING,
             "the tokenizer adds an end token to every text (add_eos_token), which suits training "
             "and not prompts; the file does not. For an embedding model, add its modules.json");
    }
}

bool special_tokens_find(struct context *context, const struct tokenizer_files *files,
                         struct vocabulary *vocabulary, int64_t rows,
                         struct special_tokens *special) {
    const struct search search = {context, files, vocabulary, rows, special};
    *special =
        (struct special_tokens){.other_ends = {NO_TOKEN, NO_TOKEN, NO_TOKEN, NO_TOKEN, NO_TOKEN}};
    for (int role = 0; role < ROLE_COUNT; role++) {
        special->ids[role] = find_role(&search, role);
    }
    const int64_t named_end = special->ids[ROLE_EOS];
    apply_framing(&search);
    keep_prompts_open(&search);
    if (!check_flags(&search) ||
        !check_has_row(&search, special->ids[ROLE_EOS], "ends generation") ||
        !add_end(&search, named_end) || !add_generation_ends(&search) ||
        (special->adds_bos == STATED_YES &&
         !check_has_row(&search, special->ids[ROLE_BOS], "begins every text"))) {
        return false;
    }
    if (special->ids[ROLE_EOS] == NO_TOKEN) {
        note(context->listener, NOTE_WARNING,
             "no file names an end token, so llama.cpp will guess one; set \"eos_token\" in "
             "tokenizer_config.json");
    }
    // The runtime ends every WordPiece text with the separator.
    if (vocabulary->kind == VOCABULARY_WORDPIECE && special->adds_eos == STATED_YES) {
        special->ids[ROLE_SEPARATOR] = special->ids[ROLE_EOS];
    }
    // Untold, it takes BERT's id for the mask, and fails to load if there is no such token.
    if (vocabulary->kind == VOCABULARY_WORDPIECE && special->ids[ROLE_MASK] == NO_TOKEN) {
        special->ids[ROLE_MASK] = special->ids[ROLE_UNKNOWN];
    }
    for (int role = 0; role < ROLE_COUNT; role++) {
        special->ids[role] = special->ids[role] < rows ? special->ids[role] : NO_TOKEN;
    }
    return true;
}

static void write_id(struct arena *arena, struct metadata *metadata, const char *key, int64_t id) {
    if (id != NO_TOKEN) {
        metadata_set_u32(arena, metadata, key, (uint32_t)id);
    }
}

void special_tokens_write(struct arena *arena, const struct special_tokens *special,
                          struct metadata *metadata) {
    for (int role = 0; role < ROLE_COUNT; role++) {
        write_id(arena, metadata, roles[role].gguf_key, special->ids[role]);
    }
    for (size_t index = 0; index < COUNT_OF(other_end_keys); index++) {
        write_id(arena, metadata, other_end_keys[index], special->other_ends[index]);
    }
    choice_write(arena, metadata, "tokenizer.ggml.add_bos_token", special->adds_bos);
    choice_write(arena, metadata, "tokenizer.ggml.add_eos_token", special->adds_eos);
    choice_write(arena, metadata, "tokenizer.ggml.add_sep_token", special->adds_separator);
}
