#include "run/planning.h"

#include "calibrate/runtime/chat_template.h"
#include "gguf/fingerprint.h"
#include "run/names.h"

#define LARGE_TARGET_BITS 9

// Targets that differ may come to the same commonest type, so their names also say the bits.
static const char *target_label(struct arena *arena, const struct plan *plan) {
    double bits = 0;
    double weights = 0;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        double count = (double)tensor_count(plan->tensors[index].source);
        bits += count * type_bits_per_value(plan->tensors[index].type);
        weights += count;
    }
    return weights == 0 ? plan->name
                        : arena_format(arena, "%s-%.2fbpw", plan->name, bits / weights);
}

struct planner {
    struct context *context;
    struct drafts *drafts;
    const char *pattern;
    struct map labels;       // of the outputs so far
    uint64_t reserved_bytes; // for --fit, once they are known
};

// Whether a target is calibrated is decided as for a recipe of about its size.
static const struct draft *draft_for_target(struct planner *planner, struct size_target target) {
    bool is_large = target_bits_per_weight(planner->drafts->model, target) > LARGE_TARGET_BITS;
    return draft_for(planner->context, planner->drafts,
                     recipe_for_type(type_of(is_large ? TYPE_Q8_0 : TYPE_Q4_0)));
}

static bool reserve_for_runtime(struct planner *planner, struct size_target *target) {
    const struct settings *settings = planner->drafts->settings;
    struct context *context = planner->context;
    struct context quiet = {context->arena, context->error, NULL};
    struct draft draft;
    bool ok = planner->reserved_bytes > 0 ||
              (draft_make(&quiet, planner->drafts->model, &settings->request, &draft) &&
               fit_reserve(context, &draft, settings->fit_tokens, &planner->reserved_bytes));
    target->reserved_bytes = planner->reserved_bytes;
    return ok;
}

// Returns what stands for the type in the output's name, or NULL on failure.
static const char *choose_plan(struct planner *planner, size_t index, struct plan *plan) {
    struct context *context = planner->context;
    const struct settings *settings = planner->drafts->settings;
    const struct recipe *recipe = settings->recipes[index];
    if (recipe != NULL) {
        const struct draft *draft = draft_for(context, planner->drafts, recipe);
        return draft != NULL && choose_types(context, draft, recipe, plan) ? plan->name : NULL;
    }
    struct size_target target =
        settings->targets[index - (settings->recipe_count - settings->target_count)];
    if (target.kind == TARGET_MEMORY && !reserve_for_runtime(planner, &target)) {
        return NULL;
    }
    const struct draft *draft = draft_for_target(planner, target);
    return draft != NULL && allocate_types(context, draft, target, &settings->layout, plan)
               ? target_label(context->arena, plan)
               : NULL;
}

static bool plan_output(struct planner *planner, size_t index, struct layout *layout) {
    struct context *context = planner->context;
    const struct drafts *drafts = planner->drafts;
    const struct settings *settings = drafts->settings;
    struct layout_options options = settings->layout;
    struct plan *plan = arena_new(context->arena, struct plan, 1);
    const char *label = choose_plan(planner, index, plan);
    if (label == NULL) {
        return false;
    }
    if (map_put(context->arena, &planner->labels, text_of(label), index) != MAP_ABSENT) {
        return settings->recipes[index] != NULL
                   ? fail(context->error, FAULT_USAGE, "the type %s is asked for twice", label)
                   : fail(context->error, FAULT_USAGE,
                          "two size targets both come to %s; leave one of them out", label);
    }
    if (options.plan_proof != NULL) {
        options.plan_proof = plan_proof(context->arena, plan, settings->effort);
        options.source_proof = source_proof(context, drafts->model);
        if (options.source_proof == NULL) {
            return false;
        }
    }
    return gguf_lay_out(context, plan, output_name(context->arena, planner->pattern, label),
                        &options, layout);
}

// Another tool's file may break our tables and still be one that llama.cpp runs. Then only what the
// run itself gets wrong counts, and the chat template, which running does not try.
static bool check_header(struct context *context, const struct drafts *drafts,
                         const struct layout *layout) {
    const struct settings *settings = drafts->settings;
    const char *path = layout->files[0].path;
    if (audit_plan(context, layout->plan, path, &settings->audit, NULL)) {
        return true;
    }
    struct error ignored;
    struct calibration *runnable = NULL;
    const char *obstacle = NULL;
    if (settings->is_conversion || settings->audit.is_thorough ||
        !quick_open(&(struct context){context->arena, &ignored, NULL}, drafts->model,
                    &(struct calibration_text){0}, &runnable, &obstacle) ||
        runnable == NULL) {
        return false;
    }
    struct model source = *drafts->model;
    source.metadata = metadata_copy(context->arena, &source.metadata);
    metadata_remove(context->arena, &source.metadata, CHAT_TEMPLATE_KEY);
    return audit_plan(context, layout->plan, path, &settings->audit, &source);
}

bool plan_outputs(struct context *context, struct drafts *drafts, const char *pattern,
                  struct output *outputs) {
    drafts->settings = settings_for_model(context, drafts->settings, drafts->model);
    const struct settings *settings = drafts->settings;
    if (settings->recipe_count > 1 && !settings->request.is_dry_run &&
        equals(output_name(context->arena, pattern, ""), pattern)) {
        return fail(context->error, FAULT_USAGE,
                    "several types need {ftype} in the output's name, as in model-{ftype}.gguf");
    }
    struct planner planner = {.context = context, .drafts = drafts, .pattern = pattern};
    for (size_t index = 0; index < settings->recipe_count; index++) {
        if (!plan_output(&planner, index, &outputs[index].layout)) {
            return false;
        }
    }
    // The outputs differ only in their types.
    return check_header(context, drafts, &outputs->layout);
}
