#include "run/run.h"

#include "core/support/clock.h"
#include "gguf/partial.h"
#include "run/calibration.h"
#include "run/names.h"
#include "run/projector.h"
#include "run/save.h"
#include "validate/output.h"

static bool check_name_is_new(const struct output *outputs, size_t last, struct error *error) {
    const struct layout *layout = &outputs[last].layout;
    for (size_t index = 0; index < last; index++) {
        if (equals(outputs[index].layout.plan->name, layout->plan->name)) {
            return fail(error, FAULT_USAGE, "the type %s is asked for twice", layout->plan->name);
        }
    }
    return true;
}

static bool plan_outputs(struct context *context, struct drafts *drafts, const char *pattern,
                         struct output *outputs) {
    const struct settings *settings = drafts->settings;
    if (settings->recipe_count > 1 && !settings->request.is_dry_run &&
        equals(output_name(context->arena, pattern, ""), pattern)) {
        return fail(context->error, FAULT_USAGE,
                    "several types need {ftype} in the output's name, as in model-{ftype}.gguf");
    }
    for (size_t index = 0; index < settings->recipe_count; index++) {
        struct plan *plan = arena_new(context->arena, struct plan, 1);
        const struct draft *draft = draft_for(context, drafts, settings->recipes[index]);
        bool is_planned =
            draft != NULL &&
            (settings->target == NULL
                 ? choose_types(context, draft, settings->recipes[index], plan)
                 : allocate_types(context, draft, *settings->target, &settings->layout, plan));
        if (!is_planned ||
            !gguf_lay_out(context, plan, output_name(context->arena, pattern, plan->name),
                          &settings->layout, &outputs[index].layout) ||
            !check_name_is_new(outputs, index, context->error)) {
            return false;
        }
    }
    return true;
}

static bool write_outputs(struct context *context, const struct drafts *drafts,
                          struct device *device, int threads, struct outcome *outcome) {
    const struct settings *settings = drafts->settings;
    struct output *outputs = outcome->outputs;
    const char *label = outputs[0].layout.plan->name;
    for (size_t index = 1; index < outcome->output_count; index++) {
        label = arena_format(context->arena, "%s,%s", label, outputs[index].layout.plan->name);
    }
    struct write_options writing = {
        .device = device,
        .threads = threads,
        .effort = settings->effort,
        .measure_all_rows = settings->validates,
        .accept = settings->validates ? validate_output : NULL,
    };
    if (drafts->quick != NULL &&
        (writing.stages = quick_stages(context, drafts->quick, device,
                                       outputs[0].layout.files[0].path)) == NULL) {
        return false;
    }
    struct meter meter = task_begin(context->listener, label);
    writing.progress = meter.update;
    writing.progress_user = meter.user;
    bool ok = gguf_write(context, drafts->model, outputs, outcome->output_count, &writing);
    task_end(context->listener);
    return ok;
}

static bool stream_model(struct context *context, const struct run_options *options,
                         const struct drafts *drafts, struct outcome *outcome) {
    const char *importance_path = drafts->settings->importance_path;
    struct workload workload =
        outputs_workload(outcome->outputs, outcome->output_count, options->threads);
    struct device *device =
        device_open(context, options->device, outcome->is_dry_run ? NULL : &workload);
    if (device == NULL) {
        return false;
    }
    double start = clock_seconds();
    bool ok = outcome->is_dry_run
                  ? quick_measure(context, drafts->quick, device, options->threads, importance_path)
                  : write_outputs(context, drafts, device, options->threads, outcome);
    outcome->seconds = clock_seconds() - start;
    outcome->device = outcome->is_dry_run ? NULL : device_description(device);
    return ok &&
           (importance_path == NULL || quick_save(context, drafts->quick, device, importance_path));
}

static bool check_side_path(struct context *context, const struct outcome *outcome,
                            const char *flag, const char *path) {
    for (size_t index = 0; path != NULL && index < outcome->output_count; index++) {
        if (equals(path, outcome->outputs[index].layout.files[0].path)) {
            return fail(context->error, FAULT_USAGE, "%s names the output itself", flag);
        }
    }
    return path == NULL || output_path_check(outcome->model, path, context->error);
}

bool run_write(struct context *context, const struct run_options *options,
               struct outcome *outcome) {
    struct arena *arena = context->arena;
    const struct settings *settings = settings_make(context, options);
    struct source *source = arena_new(arena, struct source, 1);
    if (settings == NULL || !source_open(context, options, source)) {
        return false;
    }
    struct model *model = &source->model;
    *model = model_with_sources(arena, model, settings->inputs, settings->input_count);
    *outcome = (struct outcome){
        .model = model,
        .outputs = arena_new(arena, struct output, settings->recipe_count),
        .output_count = settings->recipe_count,
        .is_dry_run = settings->request.is_dry_run,
    };
    struct drafts drafts = {.settings = settings, .model = model};
    if (!plan_outputs(context, &drafts, output_pattern(arena, options, source), outcome->outputs) ||
        !check_side_path(context, outcome, "--save-tensor-types", settings->types_path) ||
        !check_side_path(context, outcome, "--save-imatrix", settings->importance_path)) {
        return false;
    }
    if (settings->types_path != NULL &&
        !save_text(context, settings->types_path,
                   plan_as_type_overrides(arena, outcome->outputs[0].layout.plan), model->sources,
                   model->source_count)) {
        return false;
    }
    bool streams = !outcome->is_dry_run || settings->importance_path != NULL;
    return (!streams || stream_model(context, options, &drafts, outcome)) &&
           run_add_projector(context, options, outcome);
}
