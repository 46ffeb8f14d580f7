// BLAKE3 is a binary tree over leaves of 1 KiB. The nodes of one level do not depend on one
// another, so each lane of a vector hashes one of them, 64 bytes at a time. A parent's input is its
// two children's hashes, which lie side by side, so one function serves every level.
#include "remote/check/blake3.h"

#include <stdbool.h>
#include <string.h>

#include "core/support/numbers.h"

#define LANES 16
#define LEAF_BYTES ((size_t)1024)
#define MESSAGE_BYTES ((size_t)64)
#define MESSAGE_WORDS 16
#define HASH_WORDS 8
#define ROUNDS 7
#define INLINED static inline __attribute__((always_inline))

enum flag {
    LEAF_START = 1,
    LEAF_END = 2,
    PARENT = 4,
    ROOT = 8,
    KEYED = 16,
};

typedef uint32_t lanes __attribute__((vector_size(LANES * sizeof(uint32_t))));

// The inputs of one level's nodes, one after another. Only the last may be short.
struct level {
    const uint8_t *data;
    size_t size;
    size_t node_bytes;
    const struct blake3 *key;
    bool is_top;
};

// 64 bytes of each lane's node.
struct message {
    lanes words[MESSAGE_WORDS];
    lanes counter;
    lanes size; // 0 where the node has ended
    lanes flags;
};

INLINED void half_mix(lanes *state, const int at[4], const lanes *word, int first, int second) {
    state[at[0]] += state[at[1]] + *word;
    lanes turned = state[at[3]] ^ state[at[0]];
    state[at[3]] = turned >> first | turned << (32 - first);
    state[at[2]] += state[at[3]];
    turned = state[at[1]] ^ state[at[2]];
    state[at[1]] = turned >> second | turned << (32 - second);
}

// Each round mixes the columns of a 4 by 4 state, then its diagonals, and shuffles the words.
INLINED void compress(lanes hash[HASH_WORDS], const struct message *message) {
    static const uint32_t constants[4] = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A};
    static const int shuffle[MESSAGE_WORDS] = {2, 6,  3,  10, 7, 0,  4,  13,
                                               1, 11, 12, 5,  9, 14, 15, 8};
    lanes state[16] = {[12] = message->counter, [14] = message->size, [15] = message->flags};
    memcpy(state, hash, HASH_WORDS * sizeof *hash);
    for (int i = 0; i < 4; i++) {
        state[HASH_WORDS + i] += constants[i];
    }
    int order[MESSAGE_WORDS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 8
        for (size_t mix = 0; mix < 8; mix++) {
            int column = (int)mix % 4;
            int slant = (int)mix / 4;
            const int at[4] = {column, 4 + (column + slant) % 4, 8 + (column + 2 * slant) % 4,
                               12 + (column + 3 * slant) % 4};
            half_mix(state, at, &message->words[order[2 * mix]], 16, 12);
            half_mix(state, at, &message->words[order[2 * mix + 1]], 8, 7);
        }
        for (int i = 0; i < MESSAGE_WORDS; i++) {
            order[i] = shuffle[order[i]];
        }
    }
    lanes has_ended = (lanes)(message->size == 0);
    for (int i = 0; i < HASH_WORDS; i++) {
        hash[i] = (hash[i] & has_ended) | ((state[i] ^ state[HASH_WORDS + i]) & ~has_ended);
    }
}

INLINED void load_lane(const struct level *level, size_t node, size_t offset, int lane,
                       struct message *message) {
    size_t start = node * level->node_bytes + offset;
    size_t end = MIN((node + 1) * level->node_bytes, level->size);
    size_t size = start < end ? MIN(end - start, MESSAGE_BYTES) : 0;
    message->size[lane] = size;
    if (size == 0) {
        return;
    }
    const uint8_t *data = level->data + start;
    uint8_t padded[MESSAGE_BYTES];
    if (size < MESSAGE_BYTES) {
        memset(padded, 0, sizeof padded);
        data = memcpy(padded, data, size);
    }
#pragma GCC unroll 16
    for (size_t word = 0; word < MESSAGE_WORDS; word++) {
        memcpy((uint32_t *)&message->words[word] + lane, data + 4 * word, 4);
    }
    bool is_leaf = level->node_bytes == LEAF_BYTES;
    bool is_last = start + size == end;
    message->counter[lane] = is_leaf ? node : 0;
    message->flags[lane] = KEYED | (is_last && level->is_top ? ROOT : 0) |
                           (is_leaf ? (offset == 0) * LEAF_START | is_last * LEAF_END : PARENT);
}

// `hashes` may be the level's own data.
INLINED void hash_level(const struct level *level, struct blake3 *hashes) {
    size_t count = (level->size + level->node_bytes - 1) / level->node_bytes;
    uint32_t key[HASH_WORDS];
    memcpy(key, level->key, sizeof key);
    struct message message = {0};
    for (size_t first = 0; first < count; first += LANES) {
        lanes hash[HASH_WORDS];
        for (int word = 0; word < HASH_WORDS; word++) {
            hash[word] = (lanes){0} + key[word];
        }
        for (size_t offset = 0; offset < MIN(level->node_bytes, level->size);
             offset += MESSAGE_BYTES) {
            for (int lane = 0; lane < LANES; lane++) {
                load_lane(level, first + lane, offset, lane, &message);
            }
            compress(hash, &message);
        }
        for (size_t lane = 0; lane < MIN(count - first, (size_t)LANES); lane++) {
            for (size_t word = 0; word < HASH_WORDS; word++) {
                memcpy(hashes[first + lane].bytes + 4 * word, (uint32_t *)&hash[word] + lane, 4);
            }
        }
    }
}

#ifdef __x86_64__
__attribute__((target("avx512f"))) static void hash_level_avx512(const struct level *level,
                                                                 struct blake3 *hashes) {
    hash_level(level, hashes);
}

__attribute__((target("avx2"))) static void hash_level_avx2(const struct level *level,
                                                            struct blake3 *hashes) {
    hash_level(level, hashes);
}
#endif

static void hash_level_best(const struct level *level, struct blake3 *hashes) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        (__builtin_cpu_supports("avx512f") ? hash_level_avx512 : hash_level_avx2)(level, hashes);
        return;
    }
#endif
    hash_level(level, hashes);
}

struct blake3 blake3_keyed(const struct blake3 *key, const void *data, size_t size) {
    struct blake3 hashes[BLAKE3_MOST_BYTES / LEAF_BYTES] = {0};
    hash_level_best(&(struct level){data, size, LEAF_BYTES, key, .is_top = size <= LEAF_BYTES},
                    hashes);
    for (size_t count = (size + LEAF_BYTES - 1) / LEAF_BYTES; count > 1; count = (count + 1) / 2) {
        // A node without a partner moves up as it is. Only the last pair of all is the root.
        struct level parents = {hashes->bytes, count / 2 * MESSAGE_BYTES, MESSAGE_BYTES, key,
                                .is_top = count == 2};
        hash_level_best(&parents, hashes);
        if (count % 2 == 1) {
            hashes[count / 2] = hashes[count - 1];
        }
    }
    return hashes[0];
}
