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

// Whether `words`, which has spaces between them, holds the word.
static bool lists(const char *words, const char *word) {
    for (const char *next = words; next != NULL && *next != '\0';) {
        size_t size = strcspn(next, " ");
        if (text_equals((struct text){next, size}, text_of(word))) {
            return true;
        }
        next += size + (next[size] == ' ');
    }
    return false;
}

static const struct family *family_for(struct scope *scope, struct clue clue) {
    const struct family *plain = NULL;
    for (const struct family *const *next = families; *next != NULL; next++) {
        const struct family *family = *next;
        if (equals(family->architecture, PROJECTOR_ARCHITECTURE) != scope->options->projector ||
            !lists(clue.is_class ? family->classes : family->model_types, clue.name)) {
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

static bool fail_unsupported(const struct scope *scope, const char *name) {
    struct error *error = scope->context->error;
    if (name == NULL) {
        return fail(error, FAULT_INPUT,
                    "config.json gives neither `architectures` nor `model_type`");
    }
    return fail(error, FAULT_INPUT,
                "%s %.100s is not supported; --print-supported-models lists what is",
                scope->options->projector ? "a projector for" : "the architecture", name);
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
    const char *first_name = NULL;
    for (const struct clue *clue = clues; clue < clues + COUNT_OF(clues); clue++) {
        const struct family *family = clue->name != NULL ? family_for(scope, *clue) : NULL;
        if (family != NULL) {
            adopt(scope, family);
            return true;
        }
        first_name = first_name != NULL ? first_name : clue->name;
    }
    return fail_unsupported(scope, first_name);
}
