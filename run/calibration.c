#include "run/calibration.h"

#define FEW_BITS 8

static const struct draft *make_once(struct context *context, const struct model *model,
                                     struct quantize_request request, struct draft **draft) {
    if (*draft != NULL) {
        return *draft;
    }
    *draft = arena_new(context->arena, struct draft, 1);
    if (!draft_make(context, model, arena_copy(context->arena, &request, sizeof request), *draft)) {
        return NULL;
    }
    return *draft;
}

// Plans the output without calibration, and in silence, to see which types it would encode.
static bool has_few_bits(struct context *context, struct drafts *drafts,
                         const struct recipe *recipe, bool *has) {
    struct context quiet = {context->arena, context->error, NULL};
    struct quantize_request request = drafts->settings->request;
    request.is_dry_run = true;
    const struct draft *trial = make_once(&quiet, drafts->model, request, &drafts->trial);
    struct plan plan;
    if (trial == NULL || !choose_types(&quiet, trial, recipe, &plan)) {
        return false;
    }
    *has = false;
    for (size_t index = 0; index < plan.tensor_count; index++) {
        const struct planned_tensor *tensor = &plan.tensors[index];
        *has = *has || (tensor->type != tensor_exact_type(tensor->source) &&
                        type_bits_per_value(tensor->type) < FEW_BITS);
    }
    return true;
}

static bool open_calibration(struct context *context, struct drafts *drafts) {
    const struct settings *settings = drafts->settings;
    const struct model *model = drafts->model;
    const char *obstacle = "a part reads only some of it; calibrate once, and give every part "
                           "that file as --imatrix";
    if (drafts->has_tried) {
        return true;
    }
    drafts->has_tried = true;
    struct full_request request = {settings->text,
                                   .has_feedback = !settings->request.importance.no_feedback};
    if (settings->layout.only_part == 0 &&
        !(settings->is_full
              ? full_open(context, model, &request, &drafts->calibration, &obstacle)
              : quick_open(context, model, &settings->text, &drafts->calibration, &obstacle))) {
        return false;
    }
    if (drafts->calibration != NULL) {
        return true;
    }
    if (settings->importance_path != NULL) {
        return fail(context->error, FAULT_INPUT, "%s: its importance cannot be measured: %s",
                    model->name, obstacle);
    }
    if (settings->is_full && reason_not_to_run(model) == NULL) {
        return fail(context->error, FAULT_INPUT,
                    "%s: cannot be calibrated in full: %s; --calibrate quick does what it can",
                    model->name, obstacle);
    }
    note(context->listener, NOTE_NOTICE, "%s is not calibrated: %s", model->name, obstacle);
    return true;
}

const struct draft *draft_for(struct context *context, struct drafts *drafts,
                              const struct recipe *recipe) {
    const struct settings *settings = drafts->settings;
    struct quantize_request request = settings->request;
    bool calibrates = false;
    if (settings->calibrates && (!has_few_bits(context, drafts, recipe, &calibrates) ||
                                 ((calibrates || settings->importance_path != NULL) &&
                                  !open_calibration(context, drafts)))) {
        return NULL;
    }
    if (!calibrates || drafts->calibration == NULL) {
        return make_once(context, drafts->model, request, &drafts->plain);
    }
    request.importance.file = calibration_importance(drafts->calibration);
    return make_once(context, drafts->model, request, &drafts->calibrated);
}
