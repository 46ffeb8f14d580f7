// A tokenizer as it is gathered from a checkpoint's files, whatever their format.
#pragma once

#include "convert/tokenizers/classes.h"
#include "convert/tokenizers/places.h"
#include "convert/tokenizers/request.h"
#include "core/tensors/metadata.h"

#define MOST_TOKENS 4194304
#define MOST_MERGES 8388608
#define MOST_MERGE_BYTES ((size_t)128 << 20)
#define NO_TOKEN (-1)
// How SentencePiece spells a space.
#define SPACE_MARK "\u2581"

enum vocabulary_kind {
    VOCABULARY_BYTE_BPE,      // ranked merges over bytes, as GPT-2 has them
    VOCABULARY_TEXT_BPE,      // ranked merges over characters, as Gemma 4 has them
    VOCABULARY_SENTENCEPIECE, // merges by score, over characters
    VOCABULARY_WORDPIECE,
    VOCABULARY_UNIGRAM,
};

// GGUF and SentencePiece number these alike.
enum token_type {
    TOKEN_ABSENT = 0,
    TOKEN_NORMAL = 1,
    TOKEN_UNKNOWN = 2,
    TOKEN_CONTROL = 3,
    TOKEN_USER_DEFINED = 4,
    TOKEN_UNUSED = 5,
    TOKEN_BYTE = 6,
};

struct token {
    struct text text;
    float score;
    enum token_type type;
};

// A setting that the files may leave out.
enum choice {
    UNSTATED,
    STATED_NO,
    STATED_YES
};

struct vocabulary {
    enum vocabulary_kind kind;
    struct token *tokens; // by id, with gaps
    size_t count;
    struct map ids;      // by text; ask through `vocabulary_find`
    struct text *merges; // "left right", first to last
    size_t merge_count;
    size_t merge_bytes;
    const char *pre_tokenizer;
    // What the vocabulary's own file calls the special tokens. The configs have the last word.
    const char *role_names[ROLE_COUNT];
    struct text character_map; // SentencePiece's compiled normalizer
    const char *prepend_scheme;
    enum choice adds_space_prefix, removes_extra_spaces;
    enum choice composes, lowercases, strips_accents;
};

// A checkpoint's folder, with the files that several steps read. Absent ones are NULL.
struct tokenizer_files {
    const struct tokenizer_request *request;
    struct places places;
    struct folder *folder;    // holds the vocabulary
    const cJSON *tokenizer;   // tokenizer.json
    const cJSON *config;      // tokenizer_config.json
    const cJSON *special_map; // special_tokens_map.json
    const cJSON *generation;  // generation_config.json
    const struct tokenizer_class *class;
};

enum choice choice_of(bool is_yes);
// UNSTATED unless the member is a bool, or one as people write it by hand: "true", 0.
enum choice choice_in(const cJSON *object, const char *key);
// Writes nothing for UNSTATED.
void choice_write(struct arena *arena, struct metadata *metadata, const char *key,
                  enum choice choice);

// Sets a token, over any that had its id. Fails on an id outside the limit.
bool vocabulary_put(struct context *context, struct vocabulary *vocabulary, int64_t id,
                    struct token token);
// Puts each member of {"token": id, ...} as an ordinary token.
bool vocabulary_put_members(struct context *context, struct vocabulary *vocabulary,
                            const cJSON *object);
bool vocabulary_add_merge(struct context *context, struct vocabulary *vocabulary, struct text left,
                          struct text right);

// The token's id, or NO_TOKEN.
int64_t vocabulary_find(const struct vocabulary *vocabulary, struct text text);
// The id of the token that a merge makes, or NO_TOKEN.
int64_t vocabulary_find_merged(struct arena *arena, const struct vocabulary *vocabulary,
                               struct text merge);
bool vocabulary_has(const struct vocabulary *vocabulary, int64_t id);

// By its kind. WordPiece has neither.
bool vocabulary_has_scores(const struct vocabulary *vocabulary);
bool vocabulary_has_merges(const struct vocabulary *vocabulary);

// Gives <0x00> to <0xFF> their type, and returns how many of them there are.
int vocabulary_mark_bytes(struct vocabulary *vocabulary);
