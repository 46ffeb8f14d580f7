#include "run/planning.h"

#include "calibrate/runtime/chat_template.h"
#include "gguf/fingerprint.h"
#include "quantize/rotation.h"
#include "run/names.h"

static bool check_name_is_new(const struct output *outputs, size_t last, struct error *error) {
    const struct layout *layout = &outputs[last].layout;
    for (size_t index = 0; index < last; index++) {
        if (equals(outputs[index].layout.plan->name, layout->plan->name)) {
            return fail(error, FAULT_USAGE, "the type %s is asked for twice", layout->plan->name);
        }
    }
    return true;
}

// Targets that differ may come to the same commonest type, so the name also says the bits.
static const char *type_label(struct arena *arena, const struct settings *settings,
                              const struct plan *plan) {
    double bits = 0;
    double weights = 0;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        double count = (double)tensor_count(plan->tensors[index].source);
        bits += count * type_bits_per_value(plan->tensors[index].type);
        weights += count;
    }
    return settings->target == NULL || weights == 0
               ? plan->name
               : arena_format(arena, "%s-%.2fbpw", plan->name, bits / weights);
}

static bool plan_output(struct context *context, struct drafts *drafts, const struct recipe *recipe,
                        const char *pattern, struct layout *layout) {
    const struct settings *settings = drafts->settings;
    struct layout_options options = settings->layout;
    struct plan *plan = arena_new(context->arena, struct plan, 1);
    const struct draft *draft = draft_for(context, drafts, recipe);
    if (draft == NULL ||
        !(settings->target == NULL
              ? choose_types(context, draft, recipe, plan)
              : allocate_types(context, draft, *settings->target, &options, plan))) {
        return false;
    }
    if (options.plan_proof != NULL) {
        options.plan_proof = plan_proof(context->arena, plan, settings->effort);
        options.source_proof = source_proof(context, drafts->model);
        if (options.source_proof == NULL) {
            return false;
        }
    }
    const char *label = type_label(context->arena, settings, plan);
    return gguf_lay_out(context, plan, output_name(context->arena, pattern, label), &options,
                        layout);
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
    struct quick *runnable = NULL;
    const char *obstacle = NULL;
    if (settings->request.is_conversion || settings->audit.is_thorough ||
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

// Rotated weights lose to plain ones unless they get error feedback, so that is their default.
static void adapt_to_rotation(struct context *context, struct drafts *drafts) {
    struct settings *settings = arena_copy(context->arena, drafts->settings, sizeof *settings);
    const struct importance_file *file = settings->request.importance.file;
    settings->is_full |= settings->calibrates && settings->has_default_depth;
    drafts->settings = settings;
    bool feeds_back = (settings->is_full && settings->layout.only_part == 0) ||
                      (file != NULL && file->calibration != NULL);
    if (!feeds_back || settings->request.importance.no_feedback) {
        note(context->listener, NOTE_WARNING,
             "without error feedback, rotated weights quantize worse than plain ones; --calibrate "
             "full gives it");
    }
}

bool plan_outputs(struct context *context, struct drafts *drafts, const char *pattern,
                  struct output *outputs) {
    if (model_is_rotated(drafts->model)) {
        adapt_to_rotation(context, drafts);
    }
    const struct settings *settings = drafts->settings;
    if (settings->recipe_count > 1 && !settings->request.is_dry_run &&
        equals(output_name(context->arena, pattern, ""), pattern)) {
        return fail(context->error, FAULT_USAGE,
                    "several types need {ftype} in the output's name, as in model-{ftype}.gguf");
    }
    for (size_t index = 0; index < settings->recipe_count; index++) {
        if (!plan_output(context, drafts, settings->recipes[index], pattern,
                         &outputs[index].layout) ||
            !check_name_is_new(outputs, index, context->error)) {
            return false;
        }
    }
    // The outputs differ only in their types.
    return check_header(context, drafts, &outputs->layout);
}
