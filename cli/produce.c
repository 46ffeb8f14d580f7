// From an open model to finished files: plan each output, lay it out, then write them all.
#include <ctype.h>

#include "cli/production.h"
#include "cli/progress.h"
#include "cli/save.h"
#include "validate/output.h"

// Below this many bits per weight, importance is worth a notice.
#define FEW_BITS 6.0

static const char *fill_in_name(struct arena *arena, const char *name, const char *type) {
    char *lower = arena_string(arena, type);
    for (char *letter = lower; *letter != '\0'; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    name = text_replace(arena, name, "{ftype}", lower);
    name = text_replace(arena, name, "{outtype}", lower);
    name = text_replace(arena, name, "{FTYPE}", type);
    return text_replace(arena, name, "{OUTTYPE}", type);
}

static bool check_name_is_new(const struct output *outputs, size_t last, struct error *error) {
    const struct layout *layout = &outputs[last].layout;
    for (size_t index = 0; index < last; index++) {
        if (equals(outputs[index].layout.plan->name, layout->plan->name)) {
            return fail(error, FAULT_USAGE, "the type %s is asked for twice", layout->plan->name);
        }
    }
    return true;
}

static bool plan_outputs(struct context *context, const struct production *production,
                         const struct model *model, const char *output_name,
                         struct output *outputs) {
    if (production->recipe_count > 1 && !production->request.is_dry_run &&
        equals(fill_in_name(context->arena, output_name, ""), output_name)) {
        return fail(context->error, FAULT_USAGE,
                    "several types need {ftype} in the output's name, as in model-{ftype}.gguf");
    }
    struct draft draft;
    if (!draft_make(context, model, &production->request, &draft)) {
        return false;
    }
    for (size_t index = 0; index < production->recipe_count; index++) {
        struct plan *plan = arena_new(context->arena, struct plan, 1);
        bool is_planned =
            production->target == NULL
                ? choose_types(context, &draft, production->recipes[index], plan)
                : allocate_types(context, &draft, *production->target, &production->layout, plan);
        if (!is_planned ||
            !gguf_lay_out(context, plan, fill_in_name(context->arena, output_name, plan->name),
                          &production->layout, &outputs[index].layout) ||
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

static bool write_outputs(struct program *program, const struct production *production,
                          const struct workload *workload, struct output *outputs,
                          struct outcome *outcome) {
    struct context *context = program->context;
    struct device *device = device_open(context, program->common.device, workload);
    if (device == NULL) {
        return false;
    }
    const char *label = outputs[0].layout.plan->name;
    for (size_t index = 1; index < outcome->output_count; index++) {
        label = arena_format(context->arena, "%s,%s", label, outputs[index].layout.plan->name);
    }
    struct progress *progress = progress_start(program, label);
    struct write_options options = {
        .device = device,
        .threads = workload->threads,
        .effort = production->effort,
        .measure_all_rows = production->validates,
        .accept = production->validates ? validate_output : NULL,
        .progress = progress_update,
        .progress_user = progress,
    };
    struct model model = model_with_sources(context->arena, outcome->model, production->inputs,
                                            production->input_count);
    bool ok = gguf_write(context, &model, outputs, outcome->output_count, &options);
    outcome->seconds = progress_finish(progress);
    outcome->device = device_description(device);
    return ok;
}

static bool save_types(struct context *context, const struct production *production,
                       const struct outcome *outcome) {
    const struct layout *layout = &outcome->outputs[0].layout;
    if (equals(production->types_path, layout->files[0].path)) {
        return fail(context->error, FAULT_USAGE, "--save-tensor-types names the output itself");
    }
    struct model model = model_with_sources(context->arena, outcome->model, production->inputs,
                                            production->input_count);
    return save_text(context, production->types_path,
                     plan_as_type_overrides(context->arena, layout->plan), model.sources,
                     model.source_count);
}

bool produce(struct program *program, const struct production *production,
             const struct model *model, const char *output_name) {
    struct context *context = program->context;
    struct output *outputs = arena_new(context->arena, struct output, production->recipe_count);
    struct outcome outcome = {
        .model = model,
        .outputs = outputs,
        .output_count = production->recipe_count,
        .is_dry_run = production->request.is_dry_run,
    };
    if (!plan_outputs(context, production, model, output_name, outputs) ||
        (production->types_path != NULL && !save_types(context, production, &outcome))) {
        return false;
    }
    struct workload workload =
        outputs_workload(outputs, outcome.output_count, (int)program->common.threads);
    if (production->request.importance.file == NULL) {
        advise_importance(context->listener, &workload);
    }
    if (!outcome.is_dry_run && !write_outputs(program, production, &workload, outputs, &outcome)) {
        return false;
    }
    produce_report(program, &outcome);
    return true;
}
