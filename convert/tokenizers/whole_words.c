#include "convert/tokenizers/whole_words.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_WORD 128

// A word on its way through the merges. Part `i` runs from `starts[i]` to `starts[i + 1]`, and
// `ranks[i]` is that of its merge with the next part.
struct merging {
    const struct map *merges;
    const char *word;
    size_t count;
    size_t starts[LONGEST_WORD + 1];
    size_t ranks[LONGEST_WORD];
};

static void rank_pair(struct merging *merging, size_t index) {
    merging->ranks[index] = MAP_ABSENT;
    if (index + 1 < merging->count) {
        const size_t *at = merging->starts + index;
        char merge[LONGEST_WORD + 1];
        memcpy(merge, merging->word + at[0], at[1] - at[0]);
        merge[at[1] - at[0]] = ' ';
        memcpy(merge + at[1] - at[0] + 1, merging->word + at[1], at[2] - at[1]);
        merging->ranks[index] = map_get(merging->merges, (struct text){merge, at[2] - at[0] + 1});
    }
}

// False if no two parts merge.
static bool merge_best_pair(struct merging *merging) {
    size_t best = 0;
    for (size_t index = 1; index < merging->count; index++) {
        best = merging->ranks[index] < merging->ranks[best] ? index : best;
    }
    if (merging->ranks[best] == MAP_ABSENT) {
        return false;
    }
    merging->count--;
    for (size_t index = best + 1; index <= merging->count; index++) {
        merging->starts[index] = merging->starts[index + 1];
        merging->ranks[index - 1] = merging->ranks[index];
    }
    rank_pair(merging, best);
    if (best > 0) {
        rank_pair(merging, best - 1);
    }
    return true;
}

// Tokens with ASCII punctuation or digits are passed over: most that no merge makes are markers.
static bool is_unmerged_word(const struct map *merges, struct text word) {
    if (word.size == 0 || word.size > LONGEST_WORD) {
        return false;
    }
    struct merging merging = {.merges = merges, .word = word.data};
    for (size_t at = 0, length = 0; at < word.size; at += length) {
        uint32_t character = 0;
        length = utf8_read(word.data + at, word.size - at, &character);
        if (length == 0 || (length == 1 && !isalpha((int)character))) {
            return false;
        }
        merging.starts[merging.count++] = at;
    }
    merging.starts[merging.count] = word.size;
    for (size_t index = 0; index < merging.count; index++) {
        rank_pair(&merging, index);
    }
    while (merging.count > 1 && merge_best_pair(&merging)) {
    }
    return merging.count > 1;
}

double fraction_of_unmerged_words(struct arena *arena, const struct vocabulary *vocabulary) {
    struct arena *scratch = arena_create_scratch(arena);
    struct map merges = {0};
    for (size_t rank = vocabulary->merge_count; rank-- > 0;) {
        map_put(scratch, &merges, vocabulary->merges[rank], rank);
    }
    size_t count = 0;
    for (size_t id = 0; id < vocabulary->count; id++) {
        count += is_unmerged_word(&merges, vocabulary->tokens[id].text);
    }
    arena_destroy(scratch);
    return count == 0 ? 0 : (double)count / (double)vocabulary->count;
}
