#include "run/projector.h"

#include <string.h>

#include "core/support/path.h"
#include "run/open.h"

// A tower is small, and suffers more from few bits than a language model does.
static const char *projector_type(const char *types) {
    const struct type *type = type_named(types);
    return type != NULL && type->kind == KIND_FLOAT ? types : "auto";
}

// The default names tell the two files apart already.
static const char *projector_output(struct arena *arena, const char *output) {
    if (output == NULL || is_directory(output) || ends_with(output, "/")) {
        return output;
    }
    const char *name = path_file_name(output);
    return arena_format(arena, "%.*smmproj-%s", (int)(name - output), output, name);
}

// Flags about types, layers and splits are meant for the language model.
static struct run_options projector_options(struct arena *arena, const struct run_options *text) {
    struct run_options options = {
        .source = text->source,
        .is_conversion = true,
        .types = projector_type(text->types),
        .output = projector_output(arena, text->output),
        .device = text->device,
        .threads = text->threads,
        .conversion = text->conversion,
        .big_endian = text->big_endian,
        .validate = text->validate,
        .ignored = text->ignored,
        .dry_run = text->dry_run,
    };
    struct convert_options *convert = &options.conversion.convert;
    convert->projector = true;
    convert->fuse_experts = convert->dense_modules = false;
    return options;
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

bool run_add_projector(struct context *context, const struct run_options *options,
                       struct outcome *outcome) {
    bool is_later_part = options->part != NULL && !starts_with(options->part, "1/");
    if (!outcome->model->has_tower || options->no_projector || is_later_part ||
        options->conversion.convert.prediction_only) {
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
