#include "convert/families/engine/choose.h"

#include "convert/families/engine/expression.h"
#include "convert/families/parts/parts.h"

extern const struct family wrapper_family;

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

static bool names(const struct family *family, struct clue clue) {
    return clue.name != NULL &&
           lists_word(clue.is_class ? family->classes : family->model_types, clue.name);
}

static const struct family *family_for(struct scope *scope, struct clue clue) {
    const struct family *plain = NULL;
    for (const struct family *const *next = families; *next != NULL; next++) {
        const struct family *family = *next;
        if (family == &wrapper_family ||
            equals(family->architecture, PROJECTOR_ARCHITECTURE) != scope->options->projector ||
            !names(family, clue)) {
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

// Mamba's own releases name only their kind of layer.
static const char *class_of(const cJSON *config) {
    const cJSON *mixer = json_get(config, "ssm_cfg");
    const char *name =
        cJSON_GetStringValue(cJSON_GetArrayItem(json_get(config, "architectures"), 0));
    if (name != NULL || mixer == NULL || json_get(config, "model_type") != NULL) {
        return name;
    }
    const char *layer = json_get_string(mixer, "layer");
    return layer == NULL || equals(layer, "Mamba1") ? "MambaForCausalLM"
           : equals(layer, "Mamba2")                ? "Mamba2ForCausalLM"
                                                    : layer;
}

// A class that is not known may compute anything, whatever its model type.
static struct clue clue_of(const cJSON *config) {
    const char *name = class_of(config);
    return (struct clue){name != NULL ? name : json_get_string(config, "model_type"), name != NULL};
}

static const struct family *wrapped(struct arena *arena, const struct family *inner) {
    struct family both = {inner->title, inner->architecture, .extends = {inner, &wrapper_family}};
    return arena_copy(arena, &both, sizeof both);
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
    const cJSON *inner = scope->section;
    struct clue clue = scope->options->checkpoint.mistral_format
                           ? (struct clue){"params.json", true}
                           : clue_of(scope->root);
    const struct family *family = family_for(scope, clue);
    // Drafts and new models nest a known config too, so only a listed wrapper is looked into.
    if (family == NULL && inner != NULL && names(&wrapper_family, clue)) {
        struct clue inner_clue = clue_of(inner);
        family = family_for(scope, inner_clue);
        if (family != NULL) {
            family = wrapped(scope->context->arena, family);
        } else if (!scope->options->projector && inner_clue.name != NULL) {
            clue = inner_clue;
        }
    }
    if (family == NULL) {
        return fail_unsupported(scope, clue.name);
    }
    adopt(scope, family);
    return true;
}
