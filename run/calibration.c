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

static bool open_quick(struct context *context, struct drafts *drafts) {
    const struct settings *settings = drafts->settings;
    const char *obstacle = "a part reads only some of it; calibrate once, and give every part "
                           "that file as --imatrix";
    if (drafts->has_tried_quick) {
        return true;
    }
    drafts->has_tried_quick = true;
    if (settings->layout.only_part == 0 &&
        !quick_open(context, drafts->model, &settings->quick, &drafts->quick, &obstacle)) {
        return false;
    }
    if (drafts->quick == NULL && settings->importance_path != NULL) {
        return fail(context->error, FAULT_INPUT, "%s: its importance cannot be measured: %s",
                    drafts->model->name, obstacle);
    }
    if (drafts->quick == NULL) {
        note(context->listener, NOTE_NOTICE, "%s is not calibrated: %s", drafts->model->name,
             obstacle);
    }
    return true;
}

const struct draft *draft_for(struct context *context, struct drafts *drafts,
                              const struct recipe *recipe) {
    const struct settings *settings = drafts->settings;
    struct quantize_request request = settings->request;
    bool calibrates = false;
    if (settings->calibrates &&
        (!has_few_bits(context, drafts, recipe, &calibrates) ||
         ((calibrates || settings->importance_path != NULL) && !open_quick(context, drafts)))) {
        return NULL;
    }
    if (!calibrates || drafts->quick == NULL) {
        return make_once(context, drafts->model, request, &drafts->plain);
    }
    request.importance.file = quick_importance(drafts->quick);
    return make_once(context, drafts->model, request, &drafts->calibrated);
}
