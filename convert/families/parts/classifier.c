#include "convert/families/engine/expression.h"
#include "convert/families/parts/parts.h"

// The config's id2label as a list. transformers leaves it out if it is the usual two.
static struct datum label_names(struct scope *scope, const struct arguments *arguments) {
    struct arena *arena = scope->context->arena;
    double count = arguments->at[1].number;
    if (count < 1 || count > LIST_LIMIT) {
        return scope_fail(scope, "a classifier must have from 1 to %d labels", LIST_LIMIT);
    }
    struct datum *names = arena_new(arena, struct datum, (size_t)count);
    for (int index = 0; index < count; index++) {
        const char *name = json_get_string(arguments->at[0].json, arena_format(arena, "%d", index));
        names[index] = datum_string(name != NULL ? name : arena_format(arena, "LABEL_%d", index));
    }
    return datum_list(names, (size_t)count);
}

static const struct function functions[] = {
    {"label_names", "aw", label_names},
    {0},
};

static const struct definition terms[] = {
    {"is_classifier", "'ForSequenceClassification' in (architectures[0] ?? '')"},
    {"stated_labels", "label_names(id2label, count(id2label) ?? num_labels ?? 2)"},
    {"labels", "count(@classifier.output_labels) ?? 1"},
    {"rank_pooling", "4"},
    // Where the versions of sentence-transformers' CrossEncoder have kept it.
    {"stated_activation", "file('config_sentence_transformers.json').activation_fn ?? "
                          "sentence_transformers.activation_fn ?? "
                          "sbert_ce_default_activation_function"},
    // A reranker, or a model of inference between two texts.
    {"scores_pairs", "is_classifier && (count(stated_labels) == 1 || stated_activation || "
                     "'entailment' in stated_labels || 'ENTAILMENT' in stated_labels)"},
    {0},
};

static const struct key_rule keys[] = {
    {"pooling_type", VALUE_U32, "is_classifier ? rank_pooling : pooling_type"},
    {"classifier.output_labels", VALUE_STRING, "is_classifier ? stated_labels : null"},
    {0},
};

const struct family classifier_part = {
    .extends = {&text_part},
    .terms = terms,
    .keys = keys,
    .functions = functions,
};
