#include "run/run.h"

#include "core/support/clock.h"
#include "run/names.h"
#include "run/save.h"
#include "run/settings.h"
#include "validate/output.h"

// Below this many bits per weight, importance is worth a notice.
#define FEW_BITS 6.0

static bool check_name_is_new(const struct output *outputs, size_t last, struct error *error) {
    const struct layout *layout = &outputs[last].layout;
    for (size_t index = 0; index < last; index++) {
        if (equals(outputs[index].layout.plan->name, layout->plan->name)) {
            return fail(error, FAULT_USAGE, "the type %s is asked for twice", layout->plan->name);
        }
    }
    return true;
}

static bool plan_outputs(struct context *context, const struct settings *settings,
                         const struct model *model, const char *pattern, struct output *outputs) {
    if (settings->recipe_count > 1 && !settings->request.is_dry_run &&
        equals(output_name(context->arena, pattern, ""), pattern)) {
        return fail(context->error, FAULT_USAGE,
                    "several types need {ftype} in the output's name, as in model-{ftype}.gguf");
    }
    struct draft draft;
    if (!draft_make(context, model, &settings->request, &draft)) {
        return false;
    }
    for (size_t index = 0; index < settings->recipe_count; index++) {
        struct plan *plan = arena_new(context->arena, struct plan, 1);
        bool is_planned =
            settings->target == NULL
                ? choose_types(context, &draft, settings->recipes[index], plan)
                : allocate_types(context, &draft, *settings->target, &settings->layout, plan);
        if (!is_planned ||
            !gguf_lay_out(context, plan, output_name(context->arena, pattern, plan->name),
                          &settings->layout, &outputs[index].layout) ||
            !check_name_is_new(outputs, index, context->error)) {
            return false;
        }
    }
    return true;
}

static void advise_importance(const struct listener *listener, const struct workload *workload) {
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        if (workload->values[id] > 0 && type_bits_per_value(type_of(id)) < FEW_BITS &&
            !type_of(id)->is_cheap) {
            note(listener, NOTE_NOTICE,
                 "no importance file is given; at this size, one from calibrate or llama-imatrix "
                 "(--imatrix FILE) makes a markedly better model in the same bytes");
            return;
        }
    }
}

static bool write_outputs(struct context *context, const struct run_options *options,
                          const struct settings *settings, const struct workload *workload,
                          struct outcome *outcome) {
    struct device *device = device_open(context, options->device, workload);
    if (device == NULL) {
        return false;
    }
    struct output *outputs = outcome->outputs;
    const char *label = outputs[0].layout.plan->name;
    for (size_t index = 1; index < outcome->output_count; index++) {
        label = arena_format(context->arena, "%s,%s", label, outputs[index].layout.plan->name);
    }
    double start = clock_seconds();
    struct meter meter = task_begin(context->listener, label);
    struct write_options writing = {
        .device = device,
        .threads = workload->threads,
        .effort = settings->effort,
        .measure_all_rows = settings->validates,
        .accept = settings->validates ? validate_output : NULL,
        .progress = meter.update,
        .progress_user = meter.user,
    };
    struct model model =
        model_with_sources(context->arena, outcome->model, settings->inputs, settings->input_count);
    bool ok = gguf_write(context, &model, outputs, outcome->output_count, &writing);
    task_end(context->listener);
    outcome->seconds = clock_seconds() - start;
    outcome->device = device_description(device);
    return ok;
}

static bool save_types(struct context *context, const struct settings *settings,
                       const struct outcome *outcome) {
    const struct layout *layout = &outcome->outputs[0].layout;
    if (equals(settings->types_path, layout->files[0].path)) {
        return fail(context->error, FAULT_USAGE, "--save-tensor-types names the output itself");
    }
    struct model model =
        model_with_sources(context->arena, outcome->model, settings->inputs, settings->input_count);
    return save_text(context, settings->types_path,
                     plan_as_type_overrides(context->arena, layout->plan), model.sources,
                     model.source_count);
}

bool run_write(struct context *context, const struct run_options *options,
               struct outcome *outcome) {
    const struct settings *settings = settings_make(context, options);
    struct source *source = arena_new(context->arena, struct source, 1);
    if (settings == NULL || !source_open(context, options, source)) {
        return false;
    }
    *outcome = (struct outcome){
        .model = &source->model,
        .outputs = arena_new(context->arena, struct output, settings->recipe_count),
        .output_count = settings->recipe_count,
        .is_dry_run = settings->request.is_dry_run,
    };
    const char *pattern = output_pattern(context->arena, options, source);
    if (!plan_outputs(context, settings, &source->model, pattern, outcome->outputs) ||
        (settings->types_path != NULL && !save_types(context, settings, outcome))) {
        return false;
    }
    struct workload workload =
        outputs_workload(outcome->outputs, outcome->output_count, options->threads);
    if (settings->request.importance.file == NULL) {
        advise_importance(context->listener, &workload);
    }
    return outcome->is_dry_run || write_outputs(context, options, settings, &workload, outcome);
}
