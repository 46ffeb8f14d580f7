#include "convert/families/check.h"

#include <string.h>

#include "convert/families/engine/expression.h"
#include "convert/families/engine/slots.h"

struct inspection {
    struct scope scope;
    bool *is_known; // for each of the model's tensors
    struct misfit *misfits;
    size_t misfit_count;
    size_t misfits_to_beat; // another family has so many, so the search for more can stop there
};

// The runtime takes one tensor in place of several, whose rows it then holds.
static const struct fusion {
    const char *whole;
    const char *parts[3];
    const char *shape;
} fusions[] = {
    {".attn_qkv.",
     {".attn_q.", ".attn_k.", ".attn_v."},
     "query_rows + key_rows + value_rows, width"},
    {".ffn_gate_up_exps.",
     {".ffn_gate_exps.", ".ffn_up_exps."},
     "experts, 2 * expert_width, width"},
    {".attn_qkv_gate.", {".attn_qkv.", ".attn_gate."}, "mixed_rows + linear_value_rows, width"},
    {".ssm_in.", {".attn_qkv.", ".attn_gate."}, "mixed_rows + linear_value_rows, width"},
    {".hc_attn_down_inject.",
     {".hc_attn_down.", ".hc_attn_inject."},
     "gate_rank + streams, stream_width"},
    {".hc_ffn_down_inject.",
     {".hc_ffn_down.", ".hc_ffn_inject."},
     "gate_rank + streams, stream_width"},
    {".ssm_beta_alpha.", {".ssm_beta.", ".ssm_alpha."}, "2 * linear_value_heads, width"},
};

// Factors that come with a weight of some quantized types.
static const char *const companions[] = {".scale", ".input_scale"};

static void add_misfit(struct inspection *inspection, enum misfit_kind kind, const char *name,
                       const char *statement) {
    struct arena *arena = inspection->scope.context->arena;
    const char *noun = kind == MISFIT_MISSING_KEY || kind == MISFIT_BAD_KEY ? "key" : "tensor";
    *arena_push(arena, inspection->misfits, inspection->misfit_count) =
        (struct misfit){kind, name, arena_format(arena, "%s %s %s", noun, name, statement)};
}

static void check_keys(struct inspection *inspection) {
    struct scope *scope = &inspection->scope;
    for (size_t index = 0; index < scope->rules->keys.count; index++) {
        const struct key_rule *rule = scope->rules->keys.groups[index].rows;
        const char *name = scope_key_name(scope, rule->name);
        const struct value *value = metadata_get(&scope->model->metadata, name);
        if (value == NULL) {
            if (rule->required) {
                add_misfit(inspection, MISFIT_MISSING_KEY, name, "is missing");
            }
            continue;
        }
        // The runtime is strict about a scalar's type, and reads arrays of any kind of integer.
        bool is_loose =
            value->is_array && value->type != VALUE_STRING && rule->type != VALUE_STRING;
        if (value->type != rule->type && !is_loose && rule->required) {
            add_misfit(inspection, MISFIT_BAD_KEY, name,
                       arena_format(scope->context->arena, "has type %s, not %s",
                                    value_type_name(value->type), value_type_name(rule->type)));
        }
    }
}

// Marks the tensor as known. NULL if the model lacks it.
static const struct tensor *claim(struct inspection *inspection, const char *name) {
    const struct model *model = inspection->scope.model;
    const struct tensor *tensor = model_tensor(model, name);
    if (tensor != NULL) {
        inspection->is_known[tensor - model->tensors] = true;
    }
    return tensor;
}

// NULL if the tensor fits the rule, or if the keys cannot tell.
static const char *shape_misfit(struct scope *scope, const struct tensor_rule *rule, bool is_bias,
                                const struct tensor *tensor) {
    struct shape actual = {.rank = tensor->rank};
    for (int axis = 0; axis < tensor->rank; axis++) {
        actual.size[axis] = tensor->shape[tensor->rank - 1 - axis];
    }
    struct shape expected;
    scope_reset(scope);
    if (!slot_shape(scope, rule, is_bias, &expected) || scope->needed_checkpoint ||
        slot_shape_fits(&expected, &actual)) {
        return NULL;
    }
    struct arena *arena = scope->context->arena;
    return arena_format(arena, "has the shape %s, slowest axis first, but the keys imply %s (%s)",
                        shape_as_text(arena, &actual), shape_as_text(arena, &expected),
                        slot_shape_expression(rule));
}

static bool check_fused(struct inspection *inspection, const char *name, bool is_bias) {
    struct scope *scope = &inspection->scope;
    for (const struct fusion *fusion = fusions; fusion < fusions + COUNT_OF(fusions); fusion++) {
        for (size_t part = 0; part < COUNT_OF(fusion->parts) && fusion->parts[part] != NULL;
             part++) {
            const char *whole =
                text_replace(scope->context->arena, name, fusion->parts[part], fusion->whole);
            const struct tensor *tensor = claim(inspection, whole);
            if (tensor == NULL) {
                continue;
            }
            const struct tensor_rule rule = {whole, .shape = fusion->shape};
            const char *misfit = part == 0 ? shape_misfit(scope, &rule, is_bias, tensor) : NULL;
            if (misfit != NULL) {
                add_misfit(inspection, MISFIT_MISSHAPEN_TENSOR, whole, misfit);
            }
            return true;
        }
    }
    return false;
}

// What depends on the checkpoint may be there or not.
static enum presence presence_of(struct scope *scope, const struct tensor_rule *rule,
                                 bool is_bias) {
    bool applies = evaluate_condition(scope, rule->when);
    bool may_apply = applies || scope->needed_checkpoint || scope->trouble != NULL;
    bool is_sure = !scope->needed_checkpoint && scope->trouble == NULL && !rule->optional;
    scope_reset(scope);
    enum presence presence = is_bias ? slot_bias(scope, rule) : PRESENCE_REQUIRED;
    presence = scope->needed_checkpoint ? PRESENCE_OPTIONAL : presence;
    if (!may_apply || presence == PRESENCE_NEVER) {
        return PRESENCE_NEVER;
    }
    return is_sure ? presence : PRESENCE_OPTIONAL;
}

static void check_slot(struct inspection *inspection, const struct slot *slot, bool is_bias,
                       bool may_lack) {
    struct scope *scope = &inspection->scope;
    const char *name = slot_name(scope, slot->rules, is_bias);
    const char *misfit = NULL;
    bool is_missing = false;
    for (const struct tensor_rule *rule = slot->rules; rule < slot->rules + slot->rule_count;
         rule++) {
        enum presence presence = presence_of(scope, rule, is_bias);
        if (presence == PRESENCE_NEVER) {
            continue;
        }
        const struct tensor *tensor = claim(inspection, name);
        if (tensor == NULL && check_fused(inspection, name, is_bias)) {
            return;
        }
        is_missing = is_missing || (tensor == NULL && presence == PRESENCE_REQUIRED && !may_lack);
        misfit = tensor != NULL ? shape_misfit(scope, rule, is_bias, tensor) : NULL;
        if (tensor != NULL && misfit == NULL) {
            return;
        }
    }
    if (is_missing) {
        add_misfit(inspection, MISFIT_MISSING_TENSOR, name, "is missing");
    } else if (misfit != NULL) {
        add_misfit(inspection, MISFIT_MISSHAPEN_TENSOR, name, misfit);
    }
}

static bool is_companion(const struct inspection *inspection, const char *name) {
    const struct scope *scope = &inspection->scope;
    for (size_t index = 0; index < COUNT_OF(companions); index++) {
        const char *weight =
            text_replace(scope->context->arena, name, companions[index], ".weight");
        const struct tensor *tensor = model_tensor(scope->model, weight);
        if (tensor != NULL && inspection->is_known[tensor - scope->model->tensors]) {
            return true;
        }
    }
    // Any layer may have scales for its cache.
    return ends_with(name, ".attn_k.k_scale") || ends_with(name, ".attn_v.v_scale");
}

// A file made with --mtp holds none of the main layers.
static int64_t first_layer(struct scope *scope) {
    for (size_t index = 0; index < scope->model->tensor_count; index++) {
        if (starts_with(scope->model->tensors[index].name, "blk.0.")) {
            return 0;
        }
    }
    return evaluate_condition(scope, "main_layers < layers") ? evaluate_count(scope, "main_layers")
                                                             : 0;
}

static void check_tensors(struct inspection *inspection) {
    struct scope *scope = &inspection->scope;
    if (evaluate_condition(scope, "layers > 512")) {
        add_misfit(inspection, MISFIT_BAD_KEY, scope_key_name(scope, "block_count"),
                   "is above 512, the most that llama.cpp runs");
        return;
    }
    int64_t first = first_layer(scope);
    size_t count = 0;
    const struct slot *slots = slots_list(scope, &count);
    if (scope->problem_count > 0) {
        add_misfit(inspection, MISFIT_BAD_KEY, scope_key_name(scope, "block_count"),
                   arena_format(scope->context->arena, "is of no use: %s", scope->problems[0]));
        return;
    }
    for (const struct slot *slot = slots; slot < slots + count; slot++) {
        if (inspection->misfit_count >= inspection->misfits_to_beat) {
            return;
        }
        scope->layer = slot->layer;
        bool may_lack = slot->layer >= 0 && slot->layer < first;
        check_slot(inspection, slot, false, may_lack);
        check_slot(inspection, slot, true, may_lack);
    }
    for (size_t index = 0; index < scope->model->tensor_count; index++) {
        const char *name = scope->model->tensors[index].name;
        if (!inspection->is_known[index] && !is_companion(inspection, name)) {
            add_misfit(inspection, MISFIT_UNKNOWN_TENSOR, name,
                       "has no place in a model with these keys");
        }
    }
}

// False if the model is not of the family's kind. Projectors share one architecture, and are told
// apart by their keys.
static bool inspect(struct context *context, const struct model *model, const struct family *family,
                    size_t misfits_to_beat, struct inspection *inspection) {
    *inspection = (struct inspection){
        .scope = {.context = context,
                  .rules = rules_of(context->arena, family),
                  .model = model,
                  .layer = -1},
        .is_known = arena_new(context->arena, bool, model->tensor_count),
        .misfits_to_beat = misfits_to_beat,
    };
    if (!evaluate_condition(&inspection->scope, "describes_file")) {
        return false;
    }
    check_keys(inspection);
    // A file of keys and vocabulary alone is whole without tensors.
    if (model->tensor_count > 0) {
        check_tensors(inspection);
    }
    return true;
}

void family_check(struct context *context, const struct model *model,
                  void (*report)(void *user, const struct misfit *misfit), void *user) {
    const char *name = metadata_string(&model->metadata, "general.architecture", "");
    // Several families may share an architecture. The one that fits best is taken to be the
    // model's.
    struct inspection best = {.misfit_count = SIZE_MAX};
    for (const struct family *const *family = families; *family != NULL && best.misfit_count > 0;
         family++) {
        struct inspection inspection;
        if (equals((*family)->architecture, name) &&
            inspect(context, model, *family, best.misfit_count, &inspection) &&
            inspection.misfit_count < best.misfit_count) {
            best = inspection;
        }
    }
    if (best.misfit_count == SIZE_MAX) {
        report(user, &(struct misfit){
                         MISFIT_UNKNOWN_ARCHITECTURE, name,
                         arena_format(context->arena,
                                      "there are no tables for this kind of "
                                      "\"%s\" model, so its keys and tensors were not checked",
                                      name)});
        return;
    }
    for (size_t index = 0; index < best.misfit_count; index++) {
        report(user, &best.misfits[index]);
    }
}
