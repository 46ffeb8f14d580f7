#include "convert/families/engine/slots.h"

#include <string.h>

#include "convert/families/engine/expression.h"
#include "convert/families/parts/catalog.h"
#include "quantize/roles.h"

struct slot *slots_list(struct scope *scope, size_t *count) {
    struct arena *arena = scope->context->arena;
    const struct rule_table *table = &scope->rules->tensors;
    int64_t *layer_counts = arena_new(arena, int64_t, table->count);
    int64_t most_layers = 0;
    scope->layer = -1;
    scope_reset(scope);
    for (size_t index = 0; index < table->count; index++) {
        const struct tensor_rule *rule = table->groups[index].rows;
        layer_counts[index] = strchr(rule->name, '#') == NULL
                                  ? -1
                                  : evaluate_count(scope, rule->layers ? rule->layers : "layers");
        most_layers = layer_counts[index] > most_layers ? layer_counts[index] : most_layers;
    }
    if (scope->trouble != NULL) {
        scope_add_problem(scope, "the layers cannot be counted: %s", scope->trouble);
    }
    struct slot *slots = NULL;
    *count = 0;
    for (int64_t layer = -1; layer < most_layers; layer++) {
        for (size_t index = 0; index < table->count; index++) {
            const struct rule_group *group = &table->groups[index];
            if (layer < 0 ? layer_counts[index] < 0 : layer < layer_counts[index]) {
                *arena_push(arena, slots, *count) = (struct slot){group->rows, group->count, layer};
            }
        }
    }
    return slots;
}

const char *slot_name(struct scope *scope, const struct tensor_rule *rule, bool is_bias) {
    bool is_bare = rule->bare || ends_with(rule->name, ".bias");
    return arena_format(scope->context->arena, "%s%s", fill_in(scope, rule->name),
                        is_bias   ? ".bias"
                        : is_bare ? ""
                                  : ".weight");
}

// "attn_q" for "blk.#.attn_q" or "enc.blk.#.attn_q".
static const struct catalog_entry *entry_for(const struct tensor_rule *rule) {
    const char *layer_mark = strstr(rule->name, "#.");
    const char *role = layer_mark != NULL ? layer_mark + 2 : rule->name;
    for (const struct catalog_entry *entry = catalog; entry->name != NULL; entry++) {
        if (equals(entry->name, role)) {
            return entry;
        }
    }
    return NULL;
}

const char *slot_shape_expression(const struct tensor_rule *rule) {
    const struct catalog_entry *entry = entry_for(rule);
    return rule->shape != NULL || entry == NULL ? rule->shape : entry->shape;
}

bool slot_shape(struct scope *scope, const struct tensor_rule *rule, bool is_bias,
                struct shape *shape) {
    struct arena *arena = scope->context->arena;
    const char *expression = slot_shape_expression(rule);
    if (expression == NULL) {
        scope_fail(scope, "a family's table gives no shape for %s", rule->name);
        return false;
    }
    struct datum sizes = evaluate(scope, arena_format(arena, "[%s]", expression));
    bool fits = sizes.count <= TENSOR_MAX_RANK;
    *shape = (struct shape){.rank = (int)sizes.count - (is_bias && sizes.count > 1)};
    for (int axis = 0; fits && axis < shape->rank; axis++) {
        struct datum size = datum_item(sizes, axis);
        fits = size.kind == DATUM_NULL || (datum_is_whole(size) && size.number >= 0);
        shape->size[axis] = fits && size.kind != DATUM_NULL ? (int64_t)size.number : -1;
    }
    if (!fits) {
        scope_fail(scope, "[%s] comes to %s, which is no shape", expression,
                   datum_text(arena, sizes));
    }
    return scope->trouble == NULL;
}

bool slot_shape_fits(const struct shape *expected, const struct shape *actual) {
    for (int back = 1; back <= expected->rank || back <= actual->rank; back++) {
        int64_t wanted = back <= expected->rank ? expected->size[expected->rank - back] : 1;
        int64_t size = back <= actual->rank ? actual->size[actual->rank - back] : 1;
        if (wanted >= 0 && wanted != size) {
            return false;
        }
    }
    return true;
}

const struct type *slot_fixed_type(const struct tensor_rule *rule, const char *name, int rank) {
    if (rule->type != NULL && !ends_with(name, ".bias")) {
        return type_named(rule->type);
    }
    return is_always_f32(name, rank) ? type_of(TYPE_F32) : NULL;
}

enum presence slot_bias(struct scope *scope, const struct tensor_rule *rule) {
    struct datum bias = rule->bias != NULL ? evaluate(scope, rule->bias) : NULL_DATUM;
    if (datum_equals(bias, datum_string("required"))) {
        return PRESENCE_REQUIRED;
    }
    return datum_is_true(bias) ? PRESENCE_OPTIONAL : PRESENCE_NEVER;
}
