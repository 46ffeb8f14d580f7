// The fields of a SentencePiece model, a Protocol Buffers message, that are read here:
//     1  a piece, repeated   1 text, 2 score, 3 type
//     2  the trainer         3 algorithm, 24 spaces are suffixes, 40 to 43 special ids
//     3  the normalizer      2 character map, 3 add a space, 4 remove extra spaces
#include <string.h>

#include "convert/containers/protobuf.h"
#include "convert/tokenizers/formats.h"

enum {
    MODEL_PIECE = 1,
    MODEL_TRAINER = 2,
    MODEL_NORMALIZER = 3
};
enum {
    PIECE_TEXT = 1,
    PIECE_SCORE = 2,
    PIECE_TYPE = 3
};
enum {
    TRAINER_ALGORITHM = 3,
    TRAINER_SPACE_IS_SUFFIX = 24,
    TRAINER_UNKNOWN_ID = 40,
    TRAINER_BOS_ID = 41,
    TRAINER_EOS_ID = 42,
    TRAINER_PAD_ID = 43,
};
enum {
    NORMALIZER_MAP = 2,
    NORMALIZER_ADDS_SPACE = 3,
    NORMALIZER_REMOVES_SPACES = 4
};
enum {
    ALGORITHM_UNIGRAM = 1,
    ALGORITHM_BPE = 2
};

struct cursor {
    struct text rest;
    bool *is_damaged; // shared with the cursors of inner messages
};

struct field {
    uint64_t number;
    uint64_t integer;
    struct text bytes;
};

struct trainer {
    uint64_t algorithm;
    bool space_is_suffix;
    int32_t role_ids[ROLE_COUNT];
};

static bool take_field(struct cursor *cursor, struct field *field) {
    const char *data = cursor->rest.data;
    struct protobuf_range rest = {0, cursor->rest.size};
    struct protobuf_field taken;
    if (rest.end == 0 || *cursor->is_damaged) {
        return false;
    }
    if (!protobuf_take_field((const uint8_t *)data, &rest, &taken)) {
        *cursor->is_damaged = true;
        return false;
    }
    const struct text bytes = {data + taken.content.begin, taken.content.end - taken.content.begin};
    *field = (struct field){taken.number, taken.integer, bytes};
    cursor->rest = (struct text){data + rest.begin, rest.end - rest.begin};
    return true;
}

static struct token read_piece(struct arena *arena, struct cursor cursor) {
    struct token token = {text_of(""), 0, TOKEN_NORMAL};
    for (struct field field; take_field(&cursor, &field);) {
        if (field.number == PIECE_TEXT) {
            token.text.data = arena_copy(arena, field.bytes.data, field.bytes.size);
            token.text.size = field.bytes.size;
        } else if (field.number == PIECE_SCORE && field.bytes.size == sizeof(token.score)) {
            memcpy(&token.score, field.bytes.data, sizeof(token.score));
        } else if (field.number == PIECE_TYPE) {
            const bool is_known = field.integer >= TOKEN_NORMAL && field.integer <= TOKEN_BYTE;
            *cursor.is_damaged |= !is_known;
            token.type = is_known ? (enum token_type)field.integer : TOKEN_NORMAL;
        }
    }
    return token;
}

static void read_trainer(struct cursor cursor, struct trainer *trainer) {
    static const enum role roles[] = {ROLE_UNKNOWN, ROLE_BOS, ROLE_EOS, ROLE_PAD};
    for (struct field field; take_field(&cursor, &field);) {
        if (field.number == TRAINER_ALGORITHM) {
            trainer->algorithm = field.integer;
        } else if (field.number == TRAINER_SPACE_IS_SUFFIX) {
            trainer->space_is_suffix = field.integer != 0;
        } else if (field.number >= TRAINER_UNKNOWN_ID && field.number <= TRAINER_PAD_ID) {
            trainer->role_ids[roles[field.number - TRAINER_UNKNOWN_ID]] = (int32_t)field.integer;
        }
    }
}

static void read_normalizer(struct cursor cursor, struct vocabulary *vocabulary) {
    for (struct field field; take_field(&cursor, &field);) {
        if (field.number == NORMALIZER_MAP) {
            vocabulary->character_map = field.bytes;
        } else if (field.number == NORMALIZER_ADDS_SPACE) {
            vocabulary->adds_space_prefix = choice_of(field.integer != 0);
        } else if (field.number == NORMALIZER_REMOVES_SPACES) {
            vocabulary->removes_extra_spaces = choice_of(field.integer != 0);
        }
    }
}

static bool read_model(struct context *context, struct text content, struct trainer *trainer,
                       struct vocabulary *vocabulary) {
    bool is_damaged = false;
    bool has_trainer = false; // it follows the pieces, so a file that was cut short has none
    struct cursor cursor = {content, &is_damaged};
    for (struct field field; take_field(&cursor, &field);) {
        const struct cursor inner = {field.bytes, &is_damaged};
        if (field.number == MODEL_TRAINER) {
            read_trainer(inner, trainer);
            has_trainer = true;
        } else if (field.number == MODEL_NORMALIZER) {
            read_normalizer(inner, vocabulary);
        } else if (field.number == MODEL_PIECE &&
                   !vocabulary_put(context, vocabulary, (int64_t)vocabulary->count,
                                   read_piece(context->arena, inner))) {
            return false;
        }
    }
    if (is_damaged || !has_trainer) {
        return fail(context->error, FAULT_INPUT,
                    "not a whole SentencePiece model; download the file again");
    }
    return true;
}

// fairseq has four special tokens where SentencePiece has three, so every piece moves up by one.
static bool shift_to_fairseq_ids(struct context *context, struct vocabulary *vocabulary) {
    static const char *const first[] = {"<s>", "<pad>", "</s>", "<unk>"};
    const size_t count = vocabulary->count;
    const struct token *pieces =
        arena_copy(context->arena, vocabulary->tokens, count * sizeof(*pieces));
    for (size_t id = 0; id <= count + 1; id++) {
        struct token token = {text_of("<mask>"), 0, TOKEN_CONTROL};
        if (id < COUNT_OF(first)) {
            token.text = text_of(first[id]);
            token.type = equals(first[id], "<unk>") ? TOKEN_UNKNOWN : TOKEN_CONTROL;
        } else if (id <= count) {
            token = pieces[id - 1];
        }
        if (!vocabulary_put(context, vocabulary, (int64_t)id, token)) {
            return false;
        }
    }
    return true;
}

bool read_sentencepiece(struct context *context, const struct tokenizer_files *files,
                        struct text content, struct vocabulary *vocabulary) {
    struct trainer trainer = {ALGORITHM_UNIGRAM, false, {1, 2, 0, NO_TOKEN, NO_TOKEN, NO_TOKEN}};
    vocabulary->adds_space_prefix = STATED_YES;
    vocabulary->removes_extra_spaces = STATED_YES;
    if (!read_model(context, content, &trainer, vocabulary)) {
        return false;
    }
    const bool is_bpe = trainer.algorithm == ALGORITHM_BPE;
    if (trainer.space_is_suffix || !(is_bpe || trainer.algorithm == ALGORITHM_UNIGRAM) ||
        vocabulary->count == 0) {
        return fail(context->error, FAULT_INPUT,
                    "llama.cpp runs only BPE and Unigram models whose pieces have spaces in front");
    }
    vocabulary->kind = is_bpe ? VOCABULARY_SENTENCEPIECE : VOCABULARY_UNIGRAM;
    for (int role = 0; role < ROLE_COUNT; role++) {
        if (vocabulary_has(vocabulary, trainer.role_ids[role])) {
            vocabulary->role_names[role] = vocabulary->tokens[trainer.role_ids[role]].text.data;
        }
    }
    // The runtime would put a space after each piece that it matches whole.
    for (size_t id = 0; vocabulary->adds_space_prefix == STATED_YES && id < vocabulary->count;
         id++) {
        if (vocabulary->tokens[id].type == TOKEN_USER_DEFINED) {
            vocabulary->tokens[id].type = TOKEN_NORMAL;
        }
    }
    return !files->class->has_fairseq_ids || shift_to_fairseq_ids(context, vocabulary);
}
