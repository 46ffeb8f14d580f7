#include "convert/families/engine/choose.h"

#include <string.h>

#include "convert/families/engine/expression.h"
#include "convert/families/parts/parts.h"

// What a config calls its model: a class, or a model type.
struct clue {
    const char *name;
    bool is_class;
};

static void adopt(struct scope *scope, const struct family *family) {
    scope->rules = rules_of(scope->context->arena, family);
    scope->section = NULL;
    struct datum section = evaluate(scope, "section");
    scope->section = section.kind == DATUM_OBJECT ? section.json : NULL;
}

// Whether `words`, which has spaces between them, holds the word. Offers each to `nearest`.
static bool lists(struct arena *arena, const char *words, struct spelling *nearest) {
    bool found = false;
    for (const char *next = words; next != NULL && *next != '\0';) {
        size_t size = strcspn(next, " ");
        const char *word = arena_copy(arena, next, size);
        found = found || equals(word, nearest->wanted);
        spelling_offer(nearest, word);
        next += size + (next[size] == ' ');
    }
    return found;
}

static const struct family *family_for(struct scope *scope, bool is_class, struct spelling *name) {
    const struct family *plain = NULL;
    for (const struct family *const *next = families; *next != NULL; next++) {
        const struct family *family = *next;
        if (equals(family->architecture, PROJECTOR_ARCHITECTURE) != scope->options->projector ||
            !lists(scope->context->arena, is_class ? family->classes : family->model_types, name)) {
            continue;
        }
        if (family->when == NULL) {
            plain = family;
            continue;
        }
        adopt(scope, family);
        if (evaluate_condition(scope, family->when)) {
            return family;
        }
    }
    return plain;
}

static const char *class_of(const cJSON *config) {
    return cJSON_GetStringValue(cJSON_GetArrayItem(json_get(config, "architectures"), 0));
}

static bool fail_unsupported(const struct scope *scope, const struct spelling *name) {
    struct error *error = scope->context->error;
    if (name->wanted == NULL) {
        return fail(error, FAULT_INPUT,
                    "config.json gives neither `architectures` nor `model_type`");
    }
    error_set(error, FAULT_INPUT, "%s%.100s is not supported",
              scope->options->projector ? "a projector for " : "the architecture ", name->wanted);
    if (name->best != NULL && equals(name->best, name->wanted)) {
        error_append(error, " with this config");
    } else if (name->best != NULL) {
        error_append(error, " (the nearest is %s)", name->best);
    }
    error_append(error, "; --print-supported-models lists what is");
    return false;
}

bool choose_family(struct scope *scope) {
    adopt(scope, &model_part);
    const char *outer_class = class_of(scope->root);
    // A class that is not known may compute anything, whatever its model type. But a wrapper around
    // a known language model is only a wrapper.
    const struct clue clues[] = {
        {scope->options->checkpoint.mistral_format ? "params.json" : outer_class, true},
        {outer_class == NULL ? json_get_string(scope->root, "model_type") : NULL, false},
        {class_of(scope->section), true},
        {json_get_string(scope->section, "model_type"), false},
    };
    struct spelling first = {0};
    for (size_t index = 0; index < COUNT_OF(clues); index++) {
        struct spelling name = {.wanted = clues[index].name};
        const struct family *family =
            name.wanted != NULL ? family_for(scope, clues[index].is_class, &name) : NULL;
        if (family != NULL) {
            adopt(scope, family);
            return true;
        }
        first = first.wanted == NULL ? name : first;
    }
    return fail_unsupported(scope, &first);
}
