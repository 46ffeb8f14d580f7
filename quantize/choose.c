#include "quantize/choose.h"

#include <inttypes.h>

#include "core/backends/feedback_order.h"
#include "quantize/calibration.h"
#include "quantize/key_overrides.h"
#include "quantize/rules.h"

struct choice {
    const struct type *type; // NULL if this step has no say
    const char *reason;
};

struct chooser {
    struct context *context;
    const struct draft *draft;
    const struct recipe *recipe;
    const struct type *base;
    const struct type *float_type; // of matrices that are not quantized; NULL for their own
    struct situation situation;
    bool is_tied;
    size_t fallback_count;
    double fallback_bytes; // more than the wanted types would have taken
};

static struct chooser chooser_for(struct context *context, const struct draft *draft,
                                  const struct recipe *recipe) {
    struct chooser chooser = {
        .context = context,
        .draft = draft,
        .recipe = recipe,
        .base = type_of(recipe->base),
        .is_tied = model_tensor(draft->model, HEAD_NAME) == NULL,
    };
    const struct type *open_type = draft->request->float_type;
    if (open_type != NULL && recipe_file_type(recipe) >= 0 && chooser.base->kind == KIND_FLOAT) {
        chooser.float_type = chooser.base;
    } else if (open_type == type_of(TYPE_F32) && recipe->id == RECIPE_AUTO) {
        chooser.float_type = type_of(TYPE_F16);
    } else {
        chooser.float_type = open_type;
    }
    return chooser;
}

static bool quantizes(const struct chooser *chooser) {
    return chooser->base->kind == KIND_QUANTIZED;
}

// Such an output follows llama.cpp's converter, rather than llama-quantize.
static bool only_sets_floats(const struct chooser *chooser) {
    return chooser->float_type != NULL && !quantizes(chooser);
}

// The type of a tensor that is not quantized now.
static const struct type *resting_type(const struct chooser *chooser, const struct tensor *tensor) {
    bool converts =
        chooser->float_type != NULL && !tensor->keeps_type && tensor->type->kind == KIND_FLOAT;
    return converts ? chooser->float_type : tensor->type;
}

// Why neither the user's types nor the recipe's apply, or NULL.
static const char *reason_to_leave(const struct chooser *chooser, const struct tensor *tensor) {
    const struct draft *draft = chooser->draft;
    if (draft->request->leave_head && equals(tensor->name, HEAD_NAME)) {
        return "--leave-output-tensor";
    }
    // The names of a projector's tensors do not tell which of them must stay floats.
    const char *architecture = metadata_string(&draft->model->metadata, "general.architecture", "");
    if ((tensor->keeps_type && equals(architecture, "clip")) ||
        is_kept_by_architecture(architecture, tensor->name)) {
        return "llama.cpp needs this type";
    }
    return reason_never_quantized(tensor);
}

static struct choice users_choice(const struct chooser *chooser, size_t index, enum role role) {
    const struct quantize_request *request = chooser->draft->request;
    const struct type_override *override = chooser->draft->overrides[index];
    struct choice head = {request->head_type, "--output-tensor-type"};
    // The table of per-layer embeddings is large, and may be named apart.
    bool is_named_apart =
        override != NULL && !equals(chooser->draft->plan.tensors[index].name, EMBEDDING_NAME);
    if (role == ROLE_EMBEDDING && request->embedding_type != NULL && !is_named_apart) {
        return (struct choice){request->embedding_type, "--token-embedding-type"};
    }
    if (role == ROLE_HEAD && head.type != NULL) {
        return head;
    }
    if (override != NULL) {
        return (struct choice){
            override->type, arena_format(chooser->context->arena, "matches %s", override->pattern)};
    }
    return role == ROLE_EMBEDDING && chooser->is_tied ? head : (struct choice){0};
}

// A float recipe leaves the types that are marked to be kept; AUTO, also every quantized one.
static struct choice float_choice(const struct chooser *chooser, const struct tensor *tensor) {
    bool is_pinned = tensor->keeps_type && !chooser->draft->request->pure;
    if (tensor->type->kind == KIND_QUANTIZED && (chooser->recipe->id == RECIPE_AUTO || is_pinned)) {
        return (struct choice){tensor->type, "as in the source"};
    }
    if (tensor->keeps_type && tensor->type->kind != KIND_QUANTIZED) {
        return (struct choice){tensor->type, "llama.cpp needs this type"};
    }
    return (struct choice){chooser->float_type, "the recipe's base type"};
}

static struct choice recipes_choice(struct chooser *chooser, const struct planned_tensor *tensor,
                                    enum role role) {
    if (chooser->recipe->id == RECIPE_COPY) {
        return (struct choice){resting_type(chooser, tensor->source), "copied"};
    }
    if (only_sets_floats(chooser)) {
        return float_choice(chooser, tensor->source);
    }
    const struct rule *rule = NULL;
    bool is_tied_head = role == ROLE_EMBEDDING && chooser->is_tied;
    if (quantizes(chooser) && !chooser->draft->request->pure) {
        unsigned conditions = situation_next(&chooser->situation, tensor, role, chooser->base);
        rule = rule_for(chooser->recipe, is_tied_head ? ROLE_HEAD : role, conditions);
    }
    if (rule == NULL) {
        return (struct choice){chooser->base, "the recipe's base type"};
    }
    struct arena *arena = chooser->context->arena;
    return (struct choice){
        type_of(rule->type),
        arena_format(arena, "%s%s", is_tied_head ? "tied output head" : role_description(role),
                     conditions_describe(arena, rule->conditions)),
    };
}

static struct choice fit_rows(struct chooser *chooser, const struct tensor *tensor,
                              struct choice wanted) {
    const struct type *type = type_that_fits(wanted.type, tensor->shape[0]);
    if (type == wanted.type) {
        return wanted;
    }
    chooser->fallback_count++;
    chooser->fallback_bytes += (double)tensor_count(tensor) / 8 *
                               (type_bits_per_value(type) - type_bits_per_value(wanted.type));
    return (struct choice){type, arena_format(chooser->context->arena,
                                              "%s; rows of %" PRId64 " do not fit %s",
                                              wanted.reason, tensor->shape[0], wanted.type->name)};
}

static struct choice choose_one(struct chooser *chooser, size_t index) {
    const struct planned_tensor *tensor = &chooser->draft->plan.tensors[index];
    const char *reason = reason_to_leave(chooser, tensor->source);
    if (reason != NULL) {
        return (struct choice){resting_type(chooser, tensor->source), reason};
    }
    enum role role = role_of(tensor->name);
    struct choice choice = users_choice(chooser, index, role);
    if (choice.type == NULL) {
        choice = recipes_choice(chooser, tensor, role);
    }
    return fit_rows(chooser, tensor->source, choice);
}

static bool check_requantizing(const struct chooser *chooser, const struct plan *plan) {
    const struct quantize_request *request = chooser->draft->request;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        const struct planned_tensor *tensor = &plan->tensors[index];
        const struct type *from = tensor->source->type;
        if (from->kind == KIND_QUANTIZED && from != tensor->type && !request->allow_requantize) {
            return fail(chooser->context->error, FAULT_INPUT,
                        "tensor %s is already %s, and quantizing twice adds the errors; start from "
                        "an F32, F16 or BF16 file, or pass --allow-requantize",
                        tensor->source->name, from->name);
        }
    }
    return true;
}

static bool check_importance(const struct chooser *chooser, const struct plan *plan) {
    const struct quantize_request *request = chooser->draft->request;
    // What the model does not use when it runs, such as a prediction layer, cannot be measured.
    const struct importance_file *file = request->importance.file;
    if (file != NULL && file->stream_keys != NULL && request->importance.fragment_count == 0) {
        return true;
    }
    for (size_t index = 0; index < plan->tensor_count; index++) {
        const struct planned_tensor *tensor = &plan->tensors[index];
        enum role role = role_of(tensor->name);
        if (tensor->importance != NULL || tensor->type == tensor->source->type ||
            role == ROLE_HEAD || role == ROLE_EMBEDDING ||
            !type_needs_importance(chooser->recipe, tensor->type)) {
            continue;
        }
        const char *message = arena_format(
            chooser->context->arena, "%s makes %s %s, which is useless without importance; %s",
            chooser->recipe->name, tensor->name, tensor->type->name,
            file == NULL ? "the model is not calibrated in this run, so pass --imatrix FILE"
                         : "it is given none, so choose its type with --tensor-type");
        if (!request->is_dry_run) {
            return fail(chooser->context->error, FAULT_INPUT, "%s", message);
        }
        note(chooser->context->listener, NOTE_WARNING, "%s", message);
        break;
    }
    return true;
}

// The type that most values have among the tensors that keep a type of that kind, or NULL.
static const struct type *commonest_kept_type(const struct plan *plan, enum type_kind kind) {
    int64_t values[TYPE_ID_END] = {0};
    const struct type *commonest = NULL;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        const struct tensor *source = plan->tensors[index].source;
        const struct type *type = plan->tensors[index].type;
        if (type == source->type && type->kind == kind) {
            values[type->id] += tensor_count(source);
            if (commonest == NULL || values[type->id] > values[commonest->id]) {
                commonest = type;
            }
        }
    }
    return commonest;
}

// The recipe that general.file_type names, or NULL if the source's value stands.
static const struct recipe *resulting_recipe(const struct chooser *chooser,
                                             const struct plan *plan) {
    if (chooser->recipe->id != RECIPE_COPY && !only_sets_floats(chooser)) {
        return chooser->recipe;
    }
    if (chooser->float_type == NULL &&
        metadata_get(&chooser->draft->model->metadata, "general.file_type")) {
        return NULL;
    }
    const struct type *type = commonest_kept_type(plan, KIND_QUANTIZED);
    if (type == NULL) {
        type = chooser->float_type != NULL ? chooser->float_type
                                           : commonest_kept_type(plan, KIND_FLOAT);
    }
    return type == NULL ? NULL : recipe_for_type(type);
}

// A source's record of its calibration is untrue of tensors that are quantized anew without any.
static void drop_stale_record(const struct chooser *chooser, struct plan *plan) {
    const struct importance_file *file = chooser->draft->request->importance.file;
    const struct metadata *source = &chooser->draft->model->metadata;
    for (size_t index = 0;
         (file == NULL || file->stream_keys == NULL) && quantizes(chooser) && index < source->count;
         index++) {
        if (starts_with(source->entries[index].key, CALIBRATION_KEY)) {
            metadata_remove(chooser->context->arena, &plan->metadata, source->entries[index].key);
        }
    }
}

static bool make_plan(struct chooser *chooser, struct plan *plan) {
    struct context *context = chooser->context;
    const struct draft *draft = chooser->draft;
    const struct metadata *key_overrides = &draft->request->key_overrides;
    // Rules see the model with the user's keys, but at its depth before pruning.
    struct model seen = {.metadata = metadata_copy(context->arena, &draft->model->metadata)};
    if (!key_overrides_check(context, key_overrides, &seen.metadata) ||
        !key_overrides_apply(context, key_overrides, &seen.metadata)) {
        return false;
    }
    chooser->situation = situation_of(&seen, draft->plan.tensors, draft->plan.tensor_count,
                                      draft->uses_importance_file);
    *plan = (struct plan){
        .name = chooser->recipe->name,
        .metadata = metadata_copy(context->arena, &draft->plan.metadata),
        .tensors = arena_new(context->arena, struct planned_tensor, draft->plan.tensor_count),
        .tensor_count = draft->plan.tensor_count,
        .trims_shapes = !only_sets_floats(chooser),
    };
    for (size_t index = 0; index < plan->tensor_count; index++) {
        struct choice choice = choose_one(chooser, index);
        struct planned_tensor *tensor = &plan->tensors[index];
        *tensor = draft->plan.tensors[index];
        tensor->type = choice.type;
        tensor->reason = choice.reason;
        tensor->importance = choice.type->kind == KIND_QUANTIZED ? tensor->importance : NULL;
        bool feeds_back = tensor->factors != NULL &&
                          feedback_serves(choice.type, tensor->factors->pivots != NULL) &&
                          choice.type != tensor_exact_type(tensor->source);
        tensor->factors = feeds_back ? tensor->factors : NULL;
        if (tensor->factors != NULL) {
            metadata_set_bool(context->arena, &plan->metadata, FEEDBACK_KEY, true);
        }
    }
    drop_stale_record(chooser, plan);
    const struct recipe *result = resulting_recipe(chooser, plan);
    if (result != NULL) {
        metadata_set_u32(context->arena, &plan->metadata, "general.file_type",
                         (uint32_t)recipe_file_type(result));
        plan->name = chooser->recipe->id == RECIPE_AUTO ? result->name : plan->name;
    }
    return key_overrides_apply(context, key_overrides, &plan->metadata);
}

bool is_left_to_recipe(struct context *context, const struct draft *draft, size_t index) {
    const struct planned_tensor *tensor = &draft->plan.tensors[index];
    struct chooser chooser = chooser_for(context, draft, recipe_for_type(type_of(TYPE_Q8_0)));
    return reason_to_leave(&chooser, tensor->source) == NULL &&
           users_choice(&chooser, index, role_of(tensor->name)).type == NULL;
}

bool choose_types(struct context *context, const struct draft *draft, const struct recipe *recipe,
                  struct plan *plan) {
    struct chooser chooser = chooser_for(context, draft, recipe);
    if (!make_plan(&chooser, plan) || !check_requantizing(&chooser, plan) ||
        !check_importance(&chooser, plan)) {
        return fail_within(context->error, "%s", draft->model->name);
    }
    if (chooser.fallback_count > 0) {
        note(context->listener, draft->request->is_dry_run ? NOTE_NOTICE : NOTE_DETAIL,
             "%s: the rows of %zu of %zu tensors do not fit their type's blocks; the types that "
             "they fall back to add %s",
             plan->name, chooser.fallback_count, plan->tensor_count,
             size_text((uint64_t)chooser.fallback_bytes).text);
    }
    return true;
}
