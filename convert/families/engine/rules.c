#include "convert/families/engine/rules.h"

#include "convert/families/engine/functions.h"

struct merger {
    struct arena *arena;
    struct rules *rules;
    const void **merged; // families
    size_t merged_count;
};

// Every kind of row starts with its name.
static const char *name_of(const char *row) {
    return *(const char *const *)row;
}

static void merge_table(struct arena *arena, struct rule_table *table, const void *rows,
                        size_t row_size) {
    for (const char *row = rows; row != NULL && name_of(row) != NULL;) {
        const char *name = name_of(row);
        struct rule_group group = {.rows = row};
        for (; name_of(row) != NULL && equals(name_of(row), name); row += row_size) {
            group.count++;
        }
        size_t place = map_get(&table->index, text_of(name));
        if (place == MAP_ABSENT) {
            map_put(arena, &table->index, text_of(name), table->count);
            *arena_push(arena, table->groups, table->count) = group;
        } else {
            table->groups[place] = group;
        }
    }
}

static void merge_family(struct merger *merger, const struct family *family) {
    // A base that is reached twice must not undo what came between.
    for (size_t index = 0; index < merger->merged_count; index++) {
        if (merger->merged[index] == family) {
            return;
        }
    }
    struct arena *arena = merger->arena;
    *arena_push(arena, merger->merged, merger->merged_count) = family;
    for (size_t index = 0; index < FAMILY_MAX_BASES && family->extends[index] != NULL; index++) {
        merge_family(merger, family->extends[index]);
    }
    struct rules *rules = merger->rules;
    merge_table(arena, &rules->defaults, family->defaults, sizeof *family->defaults);
    merge_table(arena, &rules->terms, family->terms, sizeof *family->terms);
    merge_table(arena, &rules->keys, family->keys, sizeof *family->keys);
    merge_table(arena, &rules->tensors, family->tensors, sizeof *family->tensors);
    merge_table(arena, &rules->limits, family->limits, sizeof *family->limits);
    merge_table(arena, &rules->drops, family->drops, sizeof *family->drops);
    merge_table(arena, &rules->renames, family->renames, sizeof *family->renames);
    merge_table(arena, &rules->functions, family->functions, sizeof *family->functions);
}

const struct rules *rules_of(struct arena *arena, const struct family *family) {
    struct rules *rules = arena_new(arena, struct rules, 1);
    rules->family = family;
    merge_table(arena, &rules->functions, value_functions, sizeof(struct function));
    merge_table(arena, &rules->functions, step_functions, sizeof(struct function));
    merge_table(arena, &rules->functions, reading_functions, sizeof(struct function));
    merge_family(&(struct merger){.arena = arena, .rules = rules}, family);
    return rules;
}

const void *rule_named(const struct rule_table *table, const char *name) {
    size_t place = map_get(&table->index, text_of(name));
    return place == MAP_ABSENT ? NULL : table->groups[place].rows;
}
