#include "remote/check/xet.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/support/numbers.h"

// The rolling hash depends on this many bytes, and a chunk ends where its top 16 bits are zero.
#define GEAR_WINDOW 64
#define GEAR_LIMIT ((uint64_t)1 << 48)
// From its third child on, a node ends at a child whose last word is a multiple of four.
#define LEAST_CHILDREN 3
#define MEAN_CHILDREN 4

static const struct blake3 chunk_key = {{102, 151, 245, 119, 91,  149, 80,  222, 49,  53,  203,
                                         172, 165, 151, 24,  28,  157, 228, 33,  16,  155, 235,
                                         43,  88,  180, 208, 176, 75,  147, 173, 242, 41}};
static const struct blake3 parent_key = {{1,   126, 197, 199, 165, 71,  41,  150, 253, 148, 102,
                                          102, 180, 138, 2,   230, 93,  221, 83,  111, 55,  199,
                                          109, 210, 248, 99,  82,  230, 74,  83,  113, 63}};
static const struct blake3 file_key = {{0}};

static size_t chunk_size(const uint8_t *data, size_t size) {
    size = MIN(size, XET_MOST_CHUNK);
    uint64_t gear = 0;
#pragma GCC unroll 8
    for (size_t i = XET_LEAST_CHUNK - GEAR_WINDOW; i < size; i++) {
        gear = 2 * gear + xet_gear_table[data[i]];
        if (__builtin_expect(gear < GEAR_LIMIT, false) && i + 1 >= XET_LEAST_CHUNK) {
            return i + 1;
        }
    }
    return size;
}

struct xet_node xet_chunk(const uint8_t *data, size_t size) {
    size = chunk_size(data, size);
    return (struct xet_node){blake3_keyed(&chunk_key, data, size), size};
}

static uint64_t word_of(const struct blake3 *hash, size_t index) {
    uint64_t word;
    memcpy(&word, hash->bytes + index * sizeof word, sizeof word);
    return word;
}

// Xet writes a hash as four little-endian words.
static struct digest text_of_hash(const struct blake3 *hash) {
    struct digest digest;
    for (size_t i = 0; i < 4; i++) {
        snprintf(digest.hex + 16 * i, 17, "%016" PRIx64, word_of(hash, i));
    }
    return digest;
}

// Gives a level's open nodes their parent, which hashes one line of text for each.
static struct xet_node close_level(struct xet_tree *tree, size_t level) {
    char lines[XET_MOST_CHILDREN * 96];
    size_t length = 0;
    uint64_t size = 0;
    for (size_t i = 0; i < tree->counts[level]; i++) {
        const struct xet_node *child = &tree->open[level][i];
        length += (size_t)snprintf(lines + length, sizeof lines - length, "%s : %" PRIu64 "\n",
                                   text_of_hash(&child->hash).hex, child->size);
        size += child->size;
    }
    tree->counts[level] = 0;
    return (struct xet_node){blake3_keyed(&parent_key, lines, length), size};
}

static void add_at(struct xet_tree *tree, size_t level, struct xet_node node) {
    for (;; node = close_level(tree, level++)) {
        tree->top = MAX(tree->top, level);
        size_t count = ++tree->counts[level];
        tree->open[level][count - 1] = node;
        bool is_cut = count >= LEAST_CHILDREN && word_of(&node.hash, 3) % MEAN_CHILDREN == 0;
        if (!is_cut && count < XET_MOST_CHILDREN) {
            return;
        }
    }
}

void xet_add(struct xet_tree *tree, struct xet_node chunk) {
    add_at(tree, 0, chunk);
}

struct digest xet_finish(struct xet_tree *tree) {
    for (size_t level = 0; level < tree->top || tree->counts[level] > 1; level++) {
        if (tree->counts[level] > 0) {
            add_at(tree, level + 1, close_level(tree, level));
        }
    }
    struct blake3 hash = blake3_keyed(&file_key, &tree->open[tree->top][0].hash, sizeof hash);
    return text_of_hash(&hash);
}
