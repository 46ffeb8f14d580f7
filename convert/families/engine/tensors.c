#include "convert/families/engine/tensors.h"

#include <string.h>

#include "convert/families/engine/expression.h"
#include "convert/families/engine/rotation.h"
#include "convert/families/engine/slots.h"
#include "convert/families/engine/sources.h"

#define EXPERT_GATE "ffn_gate_exps.weight"
#define EXPERT_UP "ffn_up_exps.weight"

struct builder {
    struct scope *scope;
    struct model *model;
    const struct lazy_tensor
        *held_gate;      // the experts' gate, until it is fused with their up matrix
    int64_t first_layer; // earlier layers are checked, but left out
};

static bool is_stacked(const struct tensor_rule *rule) {
    return rule->source != NULL && strchr(rule->source, '$') != NULL;
}

static void report_shape(struct scope *scope, const struct tensor_rule *rule, const char *name,
                         const struct shape *actual, const struct shape *expected) {
    struct arena *arena = scope->context->arena;
    scope_add_problem(scope, "%s %s the shape %s, but the config implies %s (%s)", name,
                      rule->steps != NULL ? "comes to" : "has", shape_as_text(arena, actual),
                      shape_as_text(arena, expected), slot_shape_expression(rule));
}

// One source, or none, through the rule's steps. NULL, with a problem added, if that fails. The
// tensor of a source that takes no steps is put in `arena`.
static const struct lazy_tensor *make_one(struct scope *scope, struct arena *arena,
                                          const struct tensor_rule *rule,
                                          const struct shape *expected) {
    const char *name = rule->source == NULL ? slot_name(scope, rule, scope->is_bias) : NULL;
    struct datum value = NULL_DATUM;
    scope_reset(scope);
    if (rule->source != NULL) {
        struct source *source = sources_find(scope, rule->source, scope->is_bias);
        if (source == NULL) {
            scope_add_problem(scope, "%s is missing",
                              sources_expected_name(scope, rule->source, scope->is_bias));
            return NULL;
        }
        name = source->stored->name;
        value = sources_take(scope, rule->steps == NULL ? arena : scope->context->arena, source);
    }
    if (rule->steps != NULL) {
        scope->subject = value;
        value = evaluate(scope, rule->steps);
        scope->subject = NULL_DATUM;
    }
    if (value.kind != DATUM_TENSOR || scope->trouble != NULL) {
        scope_add_problem(scope, "%s: %s", name, scope_excuse(scope));
        return NULL;
    }
    if (!slot_shape_fits(expected, &value.tensor->shape)) {
        report_shape(scope, rule, name, &value.tensor->shape, expected);
        return NULL;
    }
    return value.tensor;
}

static const struct lazy_tensor *make_stack(struct scope *scope, const struct tensor_rule *rule,
                                            struct shape expected) {
    struct arena *arena = scope->context->arena;
    int64_t count = evaluate_count(scope, rule->stack != NULL ? rule->stack : "experts");
    if (count == 0) {
        scope_add_problem(scope, "%s: %s", slot_name(scope, rule, scope->is_bias),
                          scope_excuse(scope));
        return NULL;
    }
    memmove(expected.size, expected.size + 1, (size_t)--expected.rank * sizeof expected.size[0]);
    struct arena *scratch = arena_create_scratch(arena);
    const struct lazy_tensor **tensors =
        arena_new(scratch, const struct lazy_tensor *, (size_t)count);
    bool has_all = true;
    for (int64_t index = 0; index < count; index++) {
        scope->index = index;
        tensors[index] = make_one(scope, scratch, rule, &expected);
        has_all = has_all && tensors[index] != NULL;
    }
    scope->index = 0;
    const struct lazy_tensor *stack = has_all ? lazy_stack(arena, tensors, (size_t)count) : NULL;
    arena_destroy(scratch);
    if (has_all && stack == NULL) {
        scope_add_problem(scope, "the parts of %s differ in shape",
                          slot_name(scope, rule, scope->is_bias));
    }
    return stack;
}

static void choose_type(struct tensor *tensor, const struct tensor_rule *rule) {
    const struct type *fixed = slot_fixed_type(rule, tensor->name, tensor->rank);
    const struct type *exact = tensor_exact_type(tensor);
    const struct stored *stored = tensor->pieces[0].view.stored;
    tensor->keeps_type = fixed != NULL || exact->id == TYPE_MXFP4 || exact->id == TYPE_NVFP4;
    if (fixed != NULL) {
        tensor->type = fixed;
    } else if (exact->kind == KIND_QUANTIZED) {
        tensor->type = exact;
    } else if (stored != NULL && stored->type != NULL && stored->type->kind == KIND_FLOAT) {
        tensor->type = stored->type;
    } else {
        tensor->type = type_of(TYPE_BF16);
    }
}

static void add_tensor(struct builder *builder, const struct tensor_rule *rule, const char *name,
                       const struct lazy_tensor *lazy) {
    struct scope *scope = builder->scope;
    struct arena *arena = scope->context->arena;
    if (scope->layer >= 0 && scope->layer < builder->first_layer) {
        return;
    }
    if (scope->options->fuse_experts && ends_with(name, EXPERT_GATE)) {
        builder->held_gate = lazy;
        return;
    }
    if (builder->held_gate != NULL && ends_with(name, EXPERT_UP)) {
        name = text_replace(arena, name, EXPERT_UP, "ffn_gate_up_exps.weight");
        lazy = lazy_join(arena, (const struct lazy_tensor *[]){builder->held_gate, lazy}, 2, 1);
        builder->held_gate = NULL;
    }
    if (lazy == NULL || lazy->shape.rank > TENSOR_MAX_RANK) {
        scope_add_problem(scope, "%s cannot be given a shape that GGUF allows", name);
        return;
    }
    struct tensor tensor = {.name = name,
                            .rank = lazy->shape.rank,
                            .pieces = lazy->pieces,
                            .piece_count = lazy->piece_count};
    for (int axis = 0; axis < tensor.rank; axis++) {
        tensor.shape[axis] = lazy->shape.size[tensor.rank - 1 - axis];
    }
    choose_type(&tensor, rule);
    if (!model_add_tensor(scope->context, builder->model, tensor)) {
        scope_add_problem(scope, "%s", scope->context->error->message);
    }
}

static void make_tensor(struct builder *builder, const struct tensor_rule *rule, bool is_bias) {
    struct scope *scope = builder->scope;
    const char *name = slot_name(scope, rule, is_bias);
    struct shape expected;
    scope_reset(scope);
    if (!slot_shape(scope, rule, is_bias, &expected)) {
        scope_add_problem(scope, "%s: %s", name, scope->trouble);
        return;
    }
    scope->is_bias = is_bias;
    const struct lazy_tensor *tensor =
        is_stacked(rule) ? make_stack(scope, rule, expected)
                         : make_one(scope, scope->context->arena, rule, &expected);
    scope->is_bias = false;
    if (tensor != NULL) {
        add_tensor(builder, rule, name, tensor);
    }
}

// The first alternative that finds its source, or else the first that needs to.
static const struct tensor_rule *choose_rule(struct scope *scope, const struct slot *slot) {
    const struct tensor_rule *needed = NULL;
    for (const struct tensor_rule *rule = slot->rules; rule < slot->rules + slot->rule_count;
         rule++) {
        bool applies = evaluate_condition(scope, rule->when);
        if (scope->trouble != NULL) {
            scope_add_problem(scope, "%s: %s", slot_name(scope, rule, false), scope->trouble);
            return NULL;
        }
        if (applies && (rule->source == NULL || sources_find(scope, rule->source, false) != NULL)) {
            return rule;
        }
        if (applies && !rule->optional && needed == NULL) {
            needed = rule;
        }
    }
    return needed;
}

void tensors_add(struct scope *scope, struct model *model) {
    struct builder builder = {.scope = scope, .model = model};
    if (scope->options->prediction_only) {
        builder.first_layer = evaluate_count(scope, "main_layers");
    }
    rotation_mark_sources(scope);
    size_t count = 0;
    const struct slot *slots = slots_list(scope, &count);
    for (size_t index = 0; index < count && scope->problem_count < PROBLEM_LIMIT; index++) {
        scope->layer = slots[index].layer;
        const struct tensor_rule *rule = choose_rule(scope, &slots[index]);
        if (rule == NULL) {
            continue;
        }
        make_tensor(&builder, rule, false);
        enum presence bias = slot_bias(scope, rule);
        if (bias == PRESENCE_REQUIRED || (bias == PRESENCE_OPTIONAL && rule->source != NULL &&
                                          sources_find(scope, rule->source, true) != NULL)) {
            make_tensor(&builder, rule, true);
        }
    }
    scope->layer = -1;
    rotation_write_keys(scope, model);
    model->has_tower = sources_hold_tower(scope);
}
