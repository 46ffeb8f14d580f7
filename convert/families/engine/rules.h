// A family's tables, merged with those of all that it extends.
#pragma once

#include "convert/families/family.h"

// The rows that share a name. Only tensor rules come more than one at a time.
struct rule_group {
    const void *rows;
    size_t count;
};

// In the order in which the names first appear, bases first.
struct rule_table {
    struct rule_group *groups;
    size_t count;
    struct map index;
};

struct rules {
    const struct family *family;
    struct rule_table defaults, terms, keys, tensors, limits, drops, renames, functions;
};

const struct rules *rules_of(struct arena *arena, const struct family *family);

// The first row of that name, or NULL.
const void *rule_named(const struct rule_table *table, const char *name);
