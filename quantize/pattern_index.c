#include "quantize/pattern_index.h"

#include <ctype.h>
#include <string.h>

#define ANY_LETTER (-1)
// Longer beginnings than this tell tensors apart no better. It bounds the walk's depth.
#define LONGEST_BEGINNING 128

struct entry {
    size_t number;
    struct entry *next;
};

struct node {
    struct node *first_child;
    struct node *sibling;
    struct entry *entries; // the patterns whose plain beginning ends here
    size_t last_walk;      // that offered them
    int letter;
};

struct pattern_index {
    struct arena *arena;
    struct node at_start; // for patterns that begin with ^
    struct node anywhere;
    size_t walk;
    size_t *found; // has room for every pattern
    size_t found_count;
    size_t pattern_count;
};

struct pattern_index *pattern_index_create(struct arena *arena) {
    struct pattern_index *index = arena_new(arena, struct pattern_index, 1);
    index->arena = arena;
    return index;
}

// Returns the length of the beginning that every match must have.
static size_t plain_beginning(const char *pattern, int letters[LONGEST_BEGINNING]) {
    if (strchr(pattern, '|') != NULL) {
        return 0;
    }
    const unsigned char *at = (const unsigned char *)pattern;
    size_t length = 0;
    for (; *at != '\0'; at++) {
        bool is_escaped = *at == '\\' && ispunct(at[1]);
        if (length == LONGEST_BEGINNING || (!is_escaped && strchr("\\^$[(?*+{", *at) != NULL)) {
            // What follows may make the last letter optional.
            return length > 0 ? length - 1 : 0;
        }
        letters[length++] = is_escaped ? *++at : *at == '.' ? ANY_LETTER : tolower(*at);
    }
    return length;
}

static struct node *child_for(struct arena *arena, struct node *parent, int letter) {
    struct node **link = &parent->first_child;
    while (*link != NULL && (*link)->letter != letter) {
        link = &(*link)->sibling;
    }
    if (*link == NULL) {
        *link = arena_new(arena, struct node, 1);
        (*link)->letter = letter;
    }
    return *link;
}

void pattern_index_add(struct pattern_index *index, const char *pattern) {
    bool is_anchored = *pattern == '^';
    struct node *node = is_anchored ? &index->at_start : &index->anywhere;
    int letters[LONGEST_BEGINNING];
    size_t length = plain_beginning(pattern + is_anchored, letters);
    for (size_t at = 0; at < length; at++) {
        node = child_for(index->arena, node, letters[at]);
    }
    struct entry *entry = arena_new(index->arena, struct entry, 1);
    *entry = (struct entry){index->pattern_count, node->entries};
    node->entries = entry;
    *arena_push(index->arena, index->found, index->pattern_count) = 0;
}

static void walk(struct pattern_index *index, struct node *node, const char *rest) {
    if (node->last_walk != index->walk) {
        node->last_walk = index->walk;
        for (const struct entry *entry = node->entries; entry != NULL; entry = entry->next) {
            index->found[index->found_count++] = entry->number;
        }
    }
    for (struct node *child = node->first_child; *rest != '\0' && child != NULL;
         child = child->sibling) {
        if (child->letter == ANY_LETTER || child->letter == tolower((unsigned char)*rest)) {
            walk(index, child, rest + 1);
        }
    }
}

size_t pattern_index_candidates(struct pattern_index *index, const char *name,
                                const size_t **numbers) {
    index->walk++;
    index->found_count = 0;
    walk(index, &index->at_start, name);
    for (size_t start = 0; start <= strlen(name); start++) {
        walk(index, &index->anywhere, name + start);
    }
    *numbers = index->found;
    return index->found_count;
}
