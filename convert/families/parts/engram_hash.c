// DeepSeek's Engram: some layers add rows of a huge table, which they find by hashing the last few
// tokens. The checkpoint holds the table but not the hash, whose three ingredients the model's own
// code makes at start-up. The runtime wants them as keys, so they are made again here:
//
// - a map that gives tokens one id if they differ only in case, accents or spaces;
// - odd multipliers, drawn from NumPy's default generator with a seed for each layer;
// - a prime number of rows for each head.
//
// The config states the number of ids and each table's rows, which check the first and the last.
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "convert/families/engine/expression.h"
#include "convert/families/parts/parts.h"

#define SEED_OF_LAYER 10007
#define MOST_NGRAM 8
#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

static bool is_prime(int64_t number) {
    for (int64_t divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0) {
            return false;
        }
    }
    return number >= 2;
}

// primes(count, least)
static struct datum primes(struct scope *scope, const struct arguments *arguments) {
    double count = arguments->at[0].number;
    if (count < 1 || count > 64) {
        return scope_fail(scope, "llama.cpp runs 1 to 64 n-gram heads in all, not %.0f", count);
    }
    struct datum *items = arena_new(scope->context->arena, struct datum, (size_t)count);
    int64_t candidate = arguments->at[1].number > 2 ? (int64_t)arguments->at[1].number : 2;
    for (size_t found = 0; found < (size_t)count; candidate++) {
        if (is_prime(candidate)) {
            items[found++] = datum_integer(candidate);
        }
    }
    return datum_list(items, (size_t)count);
}

// PCG64, seeded as `numpy.random.default_rng(seed)` seeds it.
struct generator {
    __uint128_t state;
    __uint128_t increment;
};

static uint64_t generator_next(struct generator *generator) {
    const __uint128_t multiplier = (__uint128_t)0x2360ED051FC65DA4 << 64 | 0x4385DF649FCCF645;
    generator->state = generator->state * multiplier + generator->increment;
    uint64_t folded = (uint64_t)(generator->state >> 64) ^ (uint64_t)generator->state;
    unsigned rotation = (unsigned)(generator->state >> 122);
    return folded >> rotation | folded << (-rotation & 63);
}

static uint32_t scramble(uint32_t word, uint32_t *salt, uint32_t salt_step) {
    word ^= *salt;
    *salt *= salt_step;
    word *= *salt;
    return word ^ word >> 16;
}

static struct generator generator_of(uint32_t seed) {
    uint32_t pool[4] = {seed};
    uint32_t salt = 0x43B0D7E5;
    for (int index = 0; index < 4; index++) {
        pool[index] = scramble(pool[index], &salt, 0x931E8875);
    }
    for (int pair = 0; pair < 16; pair++) {
        if (pair / 4 != pair % 4) {
            uint32_t mixed = 0xCA01F9DD * pool[pair % 4] -
                             0x4973F715 * scramble(pool[pair / 4], &salt, 0x931E8875);
            pool[pair % 4] = mixed ^ mixed >> 16;
        }
    }
    __uint128_t halves[2] = {0};
    salt = 0x8B51F9DD;
    for (int index = 0; index < 8; index++) {
        uint32_t word = scramble(pool[index % 4], &salt, 0x58F38DED);
        halves[index / 4] |= (__uint128_t)word << 32 * (index % 4 ^ 2);
    }
    struct generator generator = {.increment = halves[1] << 1 | 1};
    generator_next(&generator);
    generator.state += halves[0];
    generator_next(&generator);
    return generator;
}

// Lemire's method, which NumPy uses for a bound beyond 32 bits.
static uint64_t generator_below(struct generator *generator, uint64_t bound) {
    __uint128_t product = 0;
    do {
        product = (__uint128_t)generator_next(generator) * bound;
    } while ((uint64_t)product < -bound % bound);
    return (uint64_t)(product >> 64);
}

// multipliers(layers, n-gram size, number of ids)
static struct datum multipliers(struct scope *scope, const struct arguments *arguments) {
    int64_t size = (int64_t)arguments->at[1].number;
    int64_t ids = (int64_t)arguments->at[2].number;
    int64_t count = (int64_t)arguments->at[0].count * size;
    if (size < 2 || count > MOST_NGRAM || ids < 1 || ids >= 1 << 30) {
        return scope_fail(scope, "the config's engram settings are out of range");
    }
    struct datum *items = arena_new(scope->context->arena, struct datum, (size_t)count);
    struct generator generator = {0};
    for (int64_t index = 0; index < count; index++) {
        struct datum layer = datum_item(arguments->at[0], index / size);
        if (index % size == 0 && datum_is_whole(layer)) {
            generator = generator_of((uint32_t)(int64_t)layer.number * SEED_OF_LAYER);
        } else if (index % size == 0) {
            return scope_fail(scope, "engram_layer_ids must be whole numbers");
        }
        uint64_t drawn = generator_below(&generator, (uint64_t)(INT64_MAX / ids / 2));
        items[index] = datum_integer((int64_t)(2 * drawn + 1));
    }
    return datum_list(items, (size_t)count);
}

// Byte-level BPE writes the 68 bytes that are not visible in Latin-1 as U+0100 and on. -1 for a
// character that stands for no byte.
static int byte_of(uint32_t character) {
    if (character >= 0x100) {
        uint32_t place = character - 0x100;
        return place <= 32 ? (int)place : place < 67 ? (int)place + 94 : place == 67 ? 0xAD : -1;
    }
    return character <= 32 || (character >= 127 && character <= 160) || character == 0xAD
               ? -1
               : (int)character;
}

// The bytes that a token stands for. An added token may be plain text already.
static struct text bytes_of(struct arena *arena, struct text token) {
    char *bytes = arena_new(arena, char, token.size + 1);
    size_t size = 0;
    for (size_t at = 0; at < token.size;) {
        uint32_t character = 0;
        size_t length = utf8_read(token.data + at, token.size - at, &character);
        if (length == 0 || byte_of(character) < 0) {
            return token;
        }
        bytes[size++] = (char)byte_of(character);
        at += length;
    }
    return (struct text){bytes, size};
}

static bool is_space(int32_t character) {
    utf8proc_category_t category = utf8proc_category(character);
    return (character >= '\t' && character <= '\r') || character == 0x85 ||
           (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

// Valid UTF-8 in NFKD and lower case, without marks, with each run of blanks as one space, and
// without spaces at its ends unless one is all that it has.
static struct text folded(struct arena *arena, struct text text) {
    const utf8proc_option_t how = UTF8PROC_COMPAT | UTF8PROC_DECOMPOSE | UTF8PROC_STRIPMARK;
    const uint8_t *data = (const uint8_t *)text.data;
    ssize_t count = utf8proc_decompose(data, (ssize_t)text.size, NULL, 0, how);
    int32_t *characters = arena_new(arena, int32_t, count > 0 ? (size_t)count : 1);
    utf8proc_decompose(data, (ssize_t)text.size, characters, count, how);
    size_t end = 0;
    for (ssize_t index = 0; index < count; index++) {
        int32_t next = utf8proc_tolower(characters[index]);
        next = next == '\t' || next == '\r' || next == '\n' ? ' ' : next;
        if (next != ' ' || end == 0 || characters[end - 1] != ' ') {
            characters[end++] = next;
        }
    }
    size_t start = 0;
    bool is_one_space = end == 1 && characters[0] == ' ';
    while (!is_one_space && start < end && is_space(characters[start])) {
        start++;
    }
    while (!is_one_space && start < end && is_space(characters[end - 1])) {
        end--;
    }
    char *result = arena_new(arena, char, 4 * (end - start) + 1);
    size_t size = 0;
    for (size_t index = start; index < end; index++) {
        size += utf8_write((uint32_t)characters[index], result + size);
    }
    return (struct text){result, size};
}

// What tokens with one id have in common. A part of a character stays apart.
static struct text key_of(struct arena *arena, struct text token) {
    struct text text = bytes_of(arena, token);
    if (!utf8_is_valid(text) || memmem(text.data, text.size, REPLACEMENT_CHARACTER, 3) != NULL) {
        return token;
    }
    struct text key = folded(arena, text);
    return key.size > 0 ? key : text;
}

// token_map(number of ids)
static struct datum token_map(struct scope *scope, const struct arguments *arguments) {
    const struct value *tokens = metadata_get(&scope->model->metadata, "tokenizer.ggml.tokens");
    struct datum *items = arena_new(scope->context->arena, struct datum, tokens->count);
    struct arena *scratch = arena_create_scratch(scope->context->arena);
    struct map ids = {0};
    size_t id_count = 0;
    struct text token = {0};
    for (size_t index = 0; value_text(tokens, index, &token); index++) {
        struct text key = key_of(scratch, token);
        if (map_get(&ids, key) == MAP_ABSENT) {
            map_put(scratch, &ids, key, id_count++);
        }
        items[index] = datum_number((double)map_get(&ids, key));
    }
    arena_destroy(scratch);
    if ((double)id_count != arguments->at[0].number) {
        return scope_fail(scope,
                          "the tokenizer comes to %zu different tokens, but "
                          "engram_compressed_vocab_size is %.0f; use the model's own tokenizer",
                          id_count, arguments->at[0].number);
    }
    return datum_list(items, tokens->count);
}

static const struct function functions[] = {
    {"primes", "ww", primes},
    {"multipliers", "lww", multipliers},
    {"token_map", "w", token_map},
    {0},
};

const struct family engram_hash_part = {.functions = functions};
