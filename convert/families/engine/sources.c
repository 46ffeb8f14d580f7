#include "convert/families/engine/sources.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "convert/families/engine/expression.h"
#include "convert/families/engine/lazy_tensor.h"

// Wrappers come in any order, so the renames are tried again until the name stays the same.
#define RENAME_ROUNDS 8

static struct text first_word(const char *name) {
    return (struct text){name, strcspn(name, ".")};
}

static const char *renamed(struct arena *arena, const char *name, const struct rename *renames,
                           size_t count) {
    const char *before = "";
    for (int round = 0; round < RENAME_ROUNDS && !equals(before, name); round++) {
        before = name;
        for (const struct rename *rename = renames; rename < renames + count; rename++) {
            if (rename->name[0] == '^' && starts_with(name, rename->name + 1)) {
                name += strlen(rename->name + 1);
                name = rename->to[0] != '\0' ? arena_format(arena, "%s%s", rename->to, name) : name;
            } else if (strstr(name, rename->name) != NULL) {
                name = text_replace(arena, name, rename->name, rename->to);
            }
        }
    }
    return name;
}

void sources_add(struct scope *scope, const struct checkpoint *checkpoint, const char *prefix) {
    struct arena *arena = scope->context->arena;
    size_t rename_count = scope->rules->renames.count;
    struct rename *renames = arena_new(arena, struct rename, rename_count);
    for (size_t index = 0; index < rename_count; index++) {
        const struct rename *rename = scope->rules->renames.groups[index].rows;
        renames[index] = (struct rename){rename->name, fill_in(scope, rename->to)};
    }
    struct sources *sources = scope->sources;
    sources->renames = renames;
    for (size_t index = 0; index < checkpoint->tensor_count; index++) {
        const struct stored *stored = checkpoint->tensors[index];
        const char *name = renamed(arena, stored->name, renames, rename_count);
        name = *prefix == '\0' ? name : arena_format(arena, "%s%s", prefix, name);
        // Of two tensors with one name, the second is never used, and so is reported.
        if (map_get(&sources->index, text_of(name)) == MAP_ABSENT) {
            map_put(arena, &sources->index, text_of(name), sources->count);
            map_put(arena, &sources->first_words, first_word(name), sources->count);
        }
        *arena_push(arena, sources->items, sources->count) = (struct source){name, stored};
    }
}

struct source *sources_find(struct scope *scope, const char *pattern, bool is_bias) {
    static const char *const suffixes[2][2] = {{".weight", ""}, {".bias", "_bias"}};
    scope->needed_checkpoint = true;
    if (scope->sources == NULL) {
        return NULL;
    }
    char spellings[FILLED_BYTES];
    fill_into(scope, pattern, spellings);
    for (const char *spelling = spellings; *spelling != '\0';) {
        size_t size = strcspn(spelling, "|");
        for (size_t suffix = 0; suffix < 2; suffix++) {
            char name[FILLED_BYTES + sizeof ".weight"];
            snprintf(name, sizeof name, "%.*s%s", (int)size, spelling, suffixes[is_bias][suffix]);
            size_t place = map_get(&scope->sources->index, text_of(name));
            if (place != MAP_ABSENT) {
                return &scope->sources->items[place];
            }
        }
        spelling += size + (spelling[size] == '|');
    }
    return NULL;
}

struct source *sources_named(struct scope *scope, const char *name) {
    struct sources *sources = scope->sources;
    name = renamed(scope->context->arena, name, sources->renames, scope->rules->renames.count);
    size_t place = map_get(&sources->index, text_of(name));
    return place != MAP_ABSENT ? &sources->items[place] : NULL;
}

// A source whose wrappers a tensor of this name would share, or NULL. Only the head has none.
static const struct source *neighbour_of(const struct sources *sources, const char *name) {
    if (sources == NULL) {
        return NULL;
    }
    size_t place = map_get(&sources->first_words, first_word(name));
    if (place == MAP_ABSENT && !starts_with(name, "lm_head")) {
        place = map_get(&sources->first_words, text_of("layers"));
    }
    return place != MAP_ABSENT ? &sources->items[place] : NULL;
}

const char *sources_expected_name(struct scope *scope, const char *pattern, bool is_bias) {
    const char *name = fill_in(scope, pattern);
    const struct source *like = neighbour_of(scope->sources, name);
    const char *wrappers = like != NULL ? like->stored->name : "";
    size_t wrappers_size =
        like != NULL && ends_with(wrappers, like->name) ? strlen(wrappers) - strlen(like->name) : 0;
    struct arena *arena = scope->context->arena;
    name = arena_format(arena, "%.*s%.*s", (int)wrappers_size, wrappers, (int)strcspn(name, "|"),
                        name);
    bool is_whole = ends_with(name, ".weight") || ends_with(name, "bias");
    return arena_format(arena, "%s%s", name, is_whole ? "" : is_bias ? ".bias" : ".weight");
}

struct datum sources_take(struct scope *scope, struct arena *arena, struct source *source) {
    const struct stored *stored = source->stored;
    source->is_used = true;
    if (stored_count(stored) == 0) {
        return scope_fail(scope, "it is empty");
    }
    if (stored->type != NULL && stored->type->kind == KIND_OPAQUE && stored->type->id != TYPE_F64) {
        return scope_fail(scope, "it holds integers, and nothing says how they are scaled");
    }
    struct view view = view_of(stored);
    return datum_tensor(lazy_of_view(arena, view.rank > 0 ? view : view_simplify(view)));
}

static void report_leftover(struct scope *scope, const struct source *source) {
    const struct sources *sources = scope->sources;
    const struct source *first = &sources->items[map_get(&sources->index, text_of(source->name))];
    if (first != source) {
        scope_add_problem(scope, "%s and %s are two copies of one tensor", first->stored->name,
                          source->stored->name);
    } else {
        scope_add_problem(scope, "%s is unknown: a model of this config has no place for it",
                          source->stored->name);
    }
}

bool sources_hold_tower(struct scope *scope) {
    const struct sources *sources = scope->sources;
    for (size_t index = 0; index < scope->rules->drops.count; index++) {
        const struct drop *drop = scope->rules->drops.groups[index].rows;
        for (size_t at = 0; drop->is_tower && at < sources->count; at++) {
            if (!sources->items[at].is_used &&
                fnmatch(drop->name, sources->items[at].name, 0) == 0) {
                return true;
            }
        }
    }
    return false;
}

void sources_check_leftovers(struct scope *scope) {
    struct sources *sources = scope->sources;
    const struct listener *listener = scope->context->listener;
    const char *last_notice = "";
    for (size_t index = 0; index < scope->rules->drops.count; index++) {
        const struct drop *drop = scope->rules->drops.groups[index].rows;
        if (!evaluate_condition(scope, drop->when)) {
            continue;
        }
        const char *pattern = fill_in(scope, drop->name);
        for (struct source *source = sources->items; source < sources->items + sources->count;
             source++) {
            if (source->is_used || fnmatch(pattern, source->name, 0) != 0) {
                continue;
            }
            source->is_used = true;
            note(listener, NOTE_DETAIL, "leaving out %s", source->stored->name);
            if (drop->notice != NULL && !equals(drop->notice, last_notice)) {
                note(listener, NOTE_NOTICE, "%s", fill_in(scope, drop->notice));
                last_notice = drop->notice;
            }
        }
    }
    for (size_t index = 0; index < sources->count; index++) {
        if (!sources->items[index].is_used) {
            report_leftover(scope, &sources->items[index]);
        }
    }
}
