#include "convert/families/engine/keys.h"

#include <float.h>
#include <math.h>

#include "convert/differences.h"
#include "convert/families/engine/expression.h"

// Keys that the runtime divides by, or takes a root or logarithm of, by the ends of their names.
static const struct range {
    const char *ending;
    bool may_be_zero;
} ranges[] = {
    {"epsilon", true},           {"softcapping", true},     {"freq_base", false},
    {"freq_base_swa", false},    {"scaling.factor", false}, {"context_length", false},
    {"embedding_length", false},
};

// What the number should have been if it is out of its key's range, or NULL.
static const char *check_range(const char *name, double number) {
    for (const struct range *range = ranges; range < ranges + COUNT_OF(ranges); range++) {
        if (ends_with(name, range->ending) &&
            !(number > 0 || (number == 0 && range->may_be_zero))) {
            return range->may_be_zero ? "0 or more" : "above 0";
        }
    }
    return NULL;
}

// Stores one item. Returns what it should have been if it does not fit, or NULL.
static const char *store_item(enum value_type type, struct datum item, void *items, size_t index) {
    bool is_number = item.kind == DATUM_NUMBER;
    switch (type) {
    case VALUE_STRING:
        if (item.kind != DATUM_STRING) {
            return "a string";
        }
        ((struct text *)items)[index] = text_of(item.string);
        return NULL;
    case VALUE_BOOL:
        ((uint8_t *)items)[index] = datum_is_true(item);
        return is_number ? NULL : "true or false";
    case VALUE_F32:
        if (!is_number || !(fabs(item.number) <= FLT_MAX)) {
            return "a finite number";
        }
        ((float *)items)[index] = (float)item.number;
        return NULL;
    case VALUE_U32:
        if (!datum_is_whole(item) || item.number < 0 || item.number > UINT32_MAX) {
            return "a whole number from 0 to 4294967295";
        }
        ((uint32_t *)items)[index] = (uint32_t)item.number;
        return NULL;
    case VALUE_I32:
        if (!datum_is_whole(item) || fabs(item.number) > INT32_MAX) {
            return "a whole number of 32 bits";
        }
        ((int32_t *)items)[index] = (int32_t)item.number;
        return NULL;
    case VALUE_U64:
        if (item.number < 0 || (item.integer == 0 && !datum_is_whole(item))) {
            return "a whole number from 0";
        }
        ((uint64_t *)items)[index] =
            item.integer != 0 ? (uint64_t)item.integer : (uint64_t)item.number;
        return NULL;
    default:
        return "of a type that family tables can write";
    }
}

// Only these keys of a language model may differ from layer to layer.
static bool may_be_per_layer(const char *name) {
    return equals(name, "feed_forward_length") || equals(name, "attention.head_count") ||
           equals(name, "attention.head_count_kv");
}

// A list that a table builds is meant. One that comes straight from the config may be a slip.
static const char *check_list(struct scope *scope, const struct key_rule *rule, struct datum list) {
    if (list.json == NULL) {
        return NULL;
    }
    if (list.count > LIST_LIMIT) {
        return "a shorter list";
    }
    if (!may_be_per_layer(rule->name)) {
        return "a single value";
    }
    bool has_each_layer = datum_equals(evaluate(scope, "layers"), datum_number((double)list.count));
    return has_each_layer ? NULL : "one value, or one for each layer";
}

static void write_key(struct scope *scope, struct metadata *metadata, const struct key_rule *rule) {
    struct arena *arena = scope->context->arena;
    const char *name = scope_key_name(scope, rule->name);
    scope_reset(scope);
    struct datum datum = evaluate(scope, rule->value);
    if (scope->trouble != NULL || (datum.kind == DATUM_NULL && rule->required)) {
        scope_add_problem(scope, "%s cannot be set: %s", name, scope_excuse(scope));
        return;
    }
    if (datum.kind == DATUM_NULL) {
        return;
    }
    struct value value = {.type = rule->type, .is_array = datum.kind == DATUM_LIST};
    value.count = value.is_array ? datum.count : 1;
    // Arrays of whole numbers are signed, as llama.cpp's converter writes them.
    enum value_type checked_type = value.type;
    value.type = value.is_array && value.type == VALUE_U32 ? VALUE_I32 : value.type;
    void *items = arena_array(arena, value.count, value_item_size(value.type));
    const char *wanted = value.is_array ? check_list(scope, rule, datum) : NULL;
    for (size_t index = 0; index < value.count && wanted == NULL; index++) {
        struct datum item = value.is_array ? datum_item(datum, (int64_t)index) : datum;
        wanted = store_item(checked_type, item, items, index);
        wanted = wanted != NULL ? wanted : check_range(rule->name, item.number);
    }
    if (wanted != NULL) {
        scope_add_problem(scope, "%s, from the config's %s, must be %s, not %s", name,
                          scope->setting != NULL ? scope->setting : "settings", wanted,
                          datum_text(arena, datum));
        return;
    }
    value.items = items;
    metadata_set(arena, metadata, name, value);
}

// Some differences start only at a length of text, so the file declares no longer a context.
static void shorten_context(struct scope *scope, struct metadata *metadata) {
    if (!evaluate_condition(scope, "exact_context >= 1 && exact_context < @context_length")) {
        return;
    }
    const struct listener *listener = scope->context->listener;
    const char *fact = fill_in(scope, "beyond {exact_context} tokens, llama.cpp {inexact_reason}");
    if (scope->options->accepts_differences) {
        note(listener, NOTE_WARNING, "%s, so results differ on longer texts", fact);
        return;
    }
    note(listener, NOTE_NOTICE,
         "%s, so the file declares that context; --accept-differences keeps %s", fact,
         fill_in(scope, "{@context_length}"));
    metadata_set_u32(scope->context->arena, metadata, scope_key_name(scope, "context_length"),
                     (uint32_t)evaluate(scope, "exact_context").number);
}

void keys_write(struct scope *scope, struct metadata *metadata, bool of_tokenizer) {
    for (size_t index = 0; index < scope->rules->keys.count; index++) {
        const struct key_rule *rule = scope->rules->keys.groups[index].rows;
        if ((starts_with(rule->name, "tokenizer.") || rule->needs_tokenizer) == of_tokenizer) {
            write_key(scope, metadata, rule);
        }
    }
    if (!of_tokenizer && scope->problem_count == 0) {
        shorten_context(scope, metadata);
    }
}

void limits_check(struct scope *scope) {
    for (size_t index = 0; index < scope->rules->limits.count; index++) {
        const struct limit *limit = scope->rules->limits.groups[index].rows;
        bool holds = evaluate_condition(scope, limit->holds);
        if (scope->trouble != NULL) {
            scope_add_problem(scope, "%s cannot be checked: %s", limit->name, scope->trouble);
        } else if (!holds) {
            struct arena *arena = scope->context->arena;
            const char *value = datum_text(arena, evaluate(scope, limit->name));
            const char *line = arena_format(arena, "%s is %s, but %s", limit->name, value,
                                            fill_in(scope, limit->reason));
            if (!limit->may_be_accepted) {
                scope_add_problem(scope, "%s", line);
            } else if (!difference_accept(scope->context, scope->options->accepts_differences, "%s",
                                          line)) {
                scope_add_problem(scope, "%s", scope->context->error->message);
            }
        }
    }
}
