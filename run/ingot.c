#include "run/ingot.h"

#include "core/version.h"
#include "run/calibrator.h"
#include "run/host.h"
#include "run/open.h"
#include "run/publish/publish.h"
#include "run/report.h"
#include "run/validation.h"
#include "validate/formats/formats.h"

const char *ingot_version(void) {
    return INGOT_VERSION;
}

static bool parse_options(struct context *context, const struct ingot_request *request,
                          const struct option_group *groups, size_t group_count) {
    int count = 0;
    while (request->options[count] != NULL) {
        count++;
    }
    struct command command = {.groups = groups, .group_count = group_count};
    struct string_list others = {0};
    bool wants_help = false;
    return options_parse(context, &command, count, request->options, &others, &wants_help) &&
           ((others.count == 0 && !wants_help) ||
            fail(context->error, FAULT_USAGE, "'%s' is no option of a request",
                 wants_help ? "--help" : others.items[0]));
}

static struct run_options run_options_of(const struct ingot_request *request) {
    return (struct run_options){
        .source = request->source,
        .is_conversion = !names_gguf(request->source),
        .types = request->type,
        .output = request->output,
        .device = request->device,
        .threads = request->threads,
        .imatrix = request->importance,
        .validate = request->validate != 0,
    };
}

static bool write_model(struct context *context, const struct ingot_request *request,
                        const char **report) {
    if (request->type == NULL) {
        return fail(context->error, FAULT_USAGE, "a request needs a type");
    }
    struct run_options options = run_options_of(request);
    // The last group is for checkpoints alone.
    const struct option_group groups[] = {
        {.options = recipe_option_table, .values = &options},
        {.options = output_option_table, .values = &options},
        {.options = conversion_option_table, .values = &options.conversion},
    };
    struct outcome outcome;
    if (!parse_options(context, request, groups, COUNT_OF(groups) - !options.is_conversion) ||
        !run_write(context, &options, &outcome)) {
        return false;
    }
    *report = json_print(context->arena, outcome_json(context->arena, &outcome));
    return true;
}

static bool calibrate_model(struct context *context, const struct ingot_request *request,
                            const char **report) {
    if (request->output == NULL) {
        return fail(context->error, FAULT_USAGE, "a request needs an output");
    }
    struct calibrator_options options = {
        .source = request->source,
        .output = request->output,
        .device = request->device,
        .threads = request->threads,
    };
    const struct option_group groups[] = {
        {.options = calibrator_option_table, .values = &options},
        {.options = conversion_option_table, .values = &options.conversion},
    };
    struct calibration_outcome outcome;
    if (!parse_options(context, request, groups, COUNT_OF(groups)) ||
        !run_calibrator(context, &options, &outcome)) {
        return false;
    }
    *report =
        json_print(context->arena, calibration_json(context->arena, options.output, &outcome));
    return true;
}

static bool validate_model(struct context *context, const struct ingot_request *request,
                           const char **report) {
    const char *file = request->source;
    struct validation_options options = {
        .files = {&file, 1}, .device = request->device, .threads = request->threads};
    const struct option_group groups[] = {
        {.options = check_option_table, .values = &options},
        {.options = limit_option_table, .values = &options},
        {.options = report_option_table, .values = &options},
    };
    struct validation_outcome outcome = {0};
    bool ok = parse_options(context, request, groups, COUNT_OF(groups)) &&
              run_validation(context, &options, &outcome);
    if (outcome.reports != NULL) {
        *report = json_print(context->arena,
                             reports_json(context->arena, outcome.reports, outcome.count, ok));
    }
    return ok;
}

static bool publish_model(struct context *context, const struct ingot_request *request,
                          const char **report) {
    struct arena *arena = context->arena;
    struct publish_options options = {.run = run_options_of(request)};
    const struct option_group *groups = publish_option_groups(arena, &options);
    struct publication publication;
    if (!parse_options(context, request, groups, PUBLISH_GROUP_COUNT) ||
        !run_publish(context, &options, &publication)) {
        return false;
    }
    *report = json_print(arena, publication_json(arena, &publication));
    return true;
}

enum ingot_status ingot_write(const struct ingot_request *request, char *message,
                              size_t message_size) {
    return host_serve(write_model, request, message, message_size);
}

enum ingot_status ingot_calibrate(const struct ingot_request *request, char *message,
                                  size_t message_size) {
    return host_serve(calibrate_model, request, message, message_size);
}

enum ingot_status ingot_validate(const struct ingot_request *request, char *message,
                                 size_t message_size) {
    return host_serve(validate_model, request, message, message_size);
}

enum ingot_status ingot_publish(const struct ingot_request *request, char *message,
                                size_t message_size) {
    return host_serve(publish_model, request, message, message_size);
}
