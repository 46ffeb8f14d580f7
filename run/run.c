#include "run/run.h"

#include <string.h>

#include "core/support/clock.h"
#include "quantize/signature.h"
#include "remote/check/check.h"
#include "remote/remote.h"
#include "run/names.h"
#include "run/open.h"
#include "run/planning.h"
#include "run/projector.h"
#include "run/publish/ollama.h"
#include "run/save.h"

static bool write_outputs(struct context *context, const struct drafts *drafts,
                          const struct calibration_run *run) {
    struct output *outputs = run->outputs;
    const char *label = outputs[0].layout.plan->name;
    for (size_t index = 1; index < run->output_count; index++) {
        label = arena_format(context->arena, "%s,%s", label, outputs[index].layout.plan->name);
    }
    struct meter meter = task_begin(context->listener, label);
    struct write_options writing = {
        .device = run->device,
        .threads = run->threads,
        .effort = run->effort,
    };
    audit_attach(context->arena, &drafts->settings->audit, outputs, run->output_count, &writing);
    struct calibration *calibration = drafts->calibration;
    if (calibration == NULL) {
        writing.progress = meter.update;
        writing.progress_user = meter.user;
    }
    bool ok =
        (calibration == NULL || calibration->attach(context, calibration, run, meter, &writing)) &&
        gguf_write(context, drafts->model, outputs, run->output_count, &writing);
    task_end(context->listener);
    return ok;
}

static bool stream_model(struct context *context, const struct run_options *options,
                         const struct drafts *drafts, struct outcome *outcome) {
    const struct settings *settings = drafts->settings;
    const char *importance_path = settings->importance_path;
    bool writes = !outcome->is_dry_run;
    struct workload workload =
        outputs_workload(outcome->outputs, outcome->output_count, options->threads);
    struct calibration *calibration = drafts->calibration;
    workload.feedback_products += calibration != NULL ? calibration->feedback_products : 0;
    struct calibration_run run = {
        .outputs = outcome->outputs,
        .output_count = writes ? outcome->output_count : 0,
        .path = writes ? outcome->outputs->layout.files[0].path : importance_path,
        .device_name = options->device,
        .device = device_open(context, options->device, writes ? &workload : NULL),
        .threads = options->threads,
        .effort = settings->effort,
        .memory = settings->memory,
    };
    if (run.device == NULL) {
        return false;
    }
    double start = clock_seconds();
    bool ok = writes ? write_outputs(context, drafts, &run)
                     : calibration->measure(context, calibration, &run);
    outcome->seconds = clock_seconds() - start;
    outcome->device = writes ? device_description(run.device) : NULL;
    return ok && (importance_path == NULL ||
                  importance_save(context, calibration, run.device, importance_path));
}

static struct claims claims_of(struct arena *arena, const struct settings *settings,
                               const struct outcome *outcome, enum naming naming) {
    struct claims claims = {0};
    for (size_t index = 0; !outcome->is_dry_run && index < outcome->output_count; index++) {
        claims_add_layout(arena, &claims, &outcome->outputs[index].layout, naming);
    }
    claims_add(arena, &claims, settings->types_path, FILE_TENSOR_TYPES);
    claims_add(arena, &claims, settings->importance_path, FILE_IMPORTANCE);
    return claims;
}

static bool open_source(struct context *context, const struct run_options *options,
                        const struct settings *settings, struct source *source) {
    if (!source_open(context, options, source)) {
        if (!options->is_conversion && context->error->fault <= FAULT_USAGE &&
            !names_gguf(options->source) &&
            (is_directory(options->source) || is_remote_name(options->source))) {
            error_append(context->error, "; for a checkpoint, run: convert %s --outtype %s",
                         remote_shown_name(context->arena, options->source), options->types);
        }
        return false;
    }
    struct model *model = &source->model;
    *model = model_with_sources(context->arena, model, settings->inputs, settings->input_count);
    return settings->imatrix == NULL || signature_compare(context, model, settings->imatrix);
}

static void append_outputs(struct arena *arena, struct outcome *outcome,
                           const struct outcome *more) {
    struct output *outputs =
        arena_new(arena, struct output, outcome->output_count + more->output_count);
    memcpy(outputs, outcome->outputs, outcome->output_count * sizeof *outputs);
    memcpy(outputs + outcome->output_count, more->outputs, more->output_count * sizeof *outputs);
    outcome->outputs = outputs;
    outcome->output_count += more->output_count;
    outcome->seconds += more->seconds;
}

// After a run that gave `outcome`: writes the projector too, and adds it to the outputs. A tower
// that cannot be converted is only a notice, since the language model runs without it.
static bool add_projector(struct context *context, const struct run_options *options,
                          struct outcome *outcome) {
    if (!needs_projector(options, outcome->model)) {
        return true;
    }
    struct run_options own = projector_options(context->arena, options);
    struct error error = {0};
    struct context trial = {context->arena, &error, context->listener};
    struct outcome made = {0};
    if (run_write(&trial, &own, &made)) {
        append_outputs(context->arena, outcome, &made);
        return true;
    }
    // A run has a model once the checkpoint has been accepted.
    if (made.model == NULL && error.fault == FAULT_INPUT) {
        note(context->listener, NOTE_NOTICE, "the vision or audio tower is left out: %s",
             error.message);
        return true;
    }
    *context->error = error;
    return fail_within(context->error, "the language model is done, but its projector failed");
}

struct run {
    const struct run_options *options;
    struct outcome *outcome;
};

static bool attempt_run(struct context *context, void *run) {
    const struct run_options *options = ((struct run *)run)->options;
    struct outcome *outcome = ((struct run *)run)->outcome;
    struct arena *arena = context->arena;
    const struct settings *settings = settings_make(context, options);
    struct source *source = arena_new(arena, struct source, 1);
    if (settings == NULL || !open_source(context, options, settings, source)) {
        return false;
    }
    const struct model *model = &source->model;
    *outcome = (struct outcome){
        .model = model,
        .pinned_source =
            source->folder != NULL ? source->folder->pinned_name : model->sources[0]->pinned_name,
        .outputs = arena_new(arena, struct output, settings->recipe_count),
        .output_count = settings->recipe_count,
        .is_dry_run = settings->request.is_dry_run,
    };
    struct drafts drafts = {.settings = settings, .model = model};
    struct output_pattern pattern = output_pattern(arena, options, source);
    if (!plan_outputs(context, &drafts, pattern.text, outcome->outputs)) {
        return false;
    }
    if (options->ollama != NULL && !ollama_check(context, options->ollama, outcome)) {
        return false;
    }
    struct claims claims = claims_of(arena, settings, outcome, pattern.naming);
    if (!claims_check(context, &claims, model)) {
        return false;
    }
    if (settings->types_path != NULL &&
        !save_text(context, settings->types_path,
                   plan_as_type_overrides(arena, outcome->outputs[0].layout.plan), model->sources,
                   model->source_count)) {
        return false;
    }
    bool streams =
        !outcome->is_dry_run || (drafts.calibration != NULL && settings->importance_path != NULL);
    if (streams && !stream_model(context, options, &drafts, outcome)) {
        return false;
    }
    claims_remove_old_sets(context, &claims, model);
    return add_projector(context, options, outcome) &&
           (options->ollama == NULL || ollama_create(context, options->ollama, outcome));
}

bool run_write(struct context *context, const struct run_options *options,
               struct outcome *outcome) {
    return with_second_reading(context, attempt_run, &(struct run){options, outcome});
}
