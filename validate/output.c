#include "validate/output.h"

#include "validate/checks.h"

#define MOST_LISTED 20

// The file as a reader would see it, less its data.
static struct model model_of_plan(struct arena *arena, const struct plan *plan, const char *name) {
    struct model model = {.name = name, .metadata = plan->metadata};
    for (size_t index = 0; index < plan->tensor_count; index++) {
        struct tensor *tensor = arena_push(arena, model.tensors, model.tensor_count);
        *tensor = *plan->tensors[index].source;
        tensor->name = plan->tensors[index].name;
        tensor->type = plan->tensors[index].type;
        map_put(arena, &model.tensor_index, text_of(tensor->name), index);
    }
    return model;
}

static void check_errors(struct report *report, const struct tensor_error *errors) {
    // These errors are weighted by importance, so the wider limits for feedback do not apply.
    struct error_limits defaults = {0};
    for (size_t index = 0; index < report->model->tensor_count; index++) {
        const struct tensor *tensor = &report->model->tensors[index];
        const struct tensor_error *measured = &errors[index];
        struct difference sums = measured->sums;
        // Written so that NaN fails.
        if (!(sums.squared_error >= 0 &&
              tensor_error_above_floor(measured, tensor->type) <=
                  tensor_error_limit(tensor->type, defaults) &&
              measured->worst_stretch <= stretch_error_limit(tensor->type, defaults))) {
            report_add(report, CHECK_NUMBERS, SEVERITY_ERROR, "large-error", tensor->name,
                       "has an error of %.3g, and %.3g in its worst rows, where %s typically gives "
                       "%.2g; give it a finer type with --tensor-type",
                       difference_ratio(sums), measured->worst_stretch, tensor->type->name,
                       (double)tensor->type->typical_error);
        }
    }
}

bool validate_output(struct context *context, const struct output *output) {
    const char *name = output->layout.files[0].path;
    struct model model = model_of_plan(context->arena, output->layout.plan, name);
    struct report report = {.arena = context->arena, .name = name, .model = &model};
    check_model(context, &report);
    check_tokenizer(&report);
    check_errors(&report, output->errors);

    size_t error_count = report_count(&report, SEVERITY_ERROR);
    if (error_count > 0) {
        error_set(context->error, FAULT_INPUT, "%s: failed validation, and was not written:", name);
    }
    size_t listed = 0;
    for (size_t index = 0; index < report.finding_count; index++) {
        const struct finding *finding = &report.findings[index];
        if (finding->severity != SEVERITY_ERROR) {
            note(context->listener,
                 finding->severity == SEVERITY_WARNING ? NOTE_WARNING : NOTE_NOTICE, "%s: %s", name,
                 finding->message);
        } else if (listed++ < MOST_LISTED) {
            error_append(context->error, "\n  %s", finding->message);
        }
    }
    if (error_count > MOST_LISTED) {
        error_append(context->error, "\n  and %zu more", error_count - MOST_LISTED);
    }
    return error_count == 0;
}
