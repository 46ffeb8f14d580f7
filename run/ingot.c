#include "run/ingot.h"

#include <stdlib.h>
#include <string.h>

#include "core/version.h"
#include "run/calibrator.h"
#include "run/open.h"
#include "run/report.h"
#include "run/validation.h"
#include "validate/formats/formats.h"

// The size of the request in the first release.
#define LEAST_REQUEST_SIZE offsetof(struct ingot_request, options)

struct call {
    struct ingot_request request; // with every default filled in
    atomic_bool stop;
};

const char *ingot_version(void) {
    return INGOT_VERSION;
}

static void pass_on_note(void *user, enum note_level level, const char *message) {
    const struct ingot_request *request = &((struct call *)user)->request;
    if (request->notice != NULL && level != NOTE_DETAIL) {
        char printable[sizeof((struct error *)NULL)->message];
        text_make_printable(text_of(message), true, printable, sizeof printable);
        request->notice(request->user, printable);
    }
}

static void pass_on_progress(void *user, uint64_t done, uint64_t total) {
    struct call *call = user;
    if (call->request.progress != NULL &&
        call->request.progress(call->request.user, done, total) != 0) {
        call->stop = true;
    }
}

static struct meter begin_task(void *user, const char *label) {
    (void)label;
    return (struct meter){pass_on_progress, user};
}

static bool take_request(const struct ingot_request *given, struct ingot_request *request,
                         struct error *error) {
    if (given != NULL && given->size >= LEAST_REQUEST_SIZE && given->size <= sizeof *request) {
        memcpy(request, given, given->size);
    }
    request->device = request->device != NULL ? request->device : "auto";
    request->threads = request->threads != 0 ? request->threads : stream_default_threads();
    return (request->source != NULL && request->threads > 0 && request->threads <= MOST_THREADS) ||
           fail(error, FAULT_USAGE, "a request needs its size, a source and 0 to %d threads",
                MOST_THREADS);
}

static bool parse_options(struct context *context, const struct ingot_request *request,
                          const struct option_group *groups, size_t group_count) {
    int count = 0;
    while (request->options != NULL && request->options[count] != NULL) {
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

static void pass_on_report(struct context *context, const struct ingot_request *request,
                           const cJSON *report) {
    request->report(request->user, json_print(context->arena, report));
}

static bool write_model(struct context *context, const struct ingot_request *request) {
    if (request->output == NULL || request->type == NULL) {
        return fail(context->error, FAULT_USAGE, "a request needs an output and a type");
    }
    struct run_options options = {
        .source = request->source,
        .is_conversion = !names_gguf(request->source),
        .types = request->type,
        .output = request->output,
        .device = request->device,
        .threads = request->threads,
        .imatrix = request->importance,
        .validate = request->validate != 0,
    };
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
    if (request->report != NULL) {
        pass_on_report(context, request, outcome_json(context->arena, &outcome));
    }
    return true;
}

static bool calibrate_model(struct context *context, const struct ingot_request *request) {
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
    if (request->report != NULL) {
        pass_on_report(context, request,
                       calibration_json(context->arena, options.output, &outcome));
    }
    return true;
}

static bool validate_model(struct context *context, const struct ingot_request *request) {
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
    if (outcome.reports != NULL && request->report != NULL) {
        pass_on_report(context, request,
                       reports_json(context->arena, outcome.reports, outcome.count, ok));
    }
    return ok;
}

static enum ingot_status serve(bool (*work)(struct context *, const struct ingot_request *),
                               const struct ingot_request *request, char *message,
                               size_t message_size) {
    struct call call = {0};
    struct error error = {0};
    struct listener listener = {pass_on_note, &call, &call.stop, begin_task};
    struct context context = {arena_create(abort), &error, &listener};
    bool ok = take_request(request, &call.request, &error) && work(&context, &call.request);
    arena_destroy(context.arena);
    if (message != NULL && message_size > 0) {
        text_make_printable(text_of(ok ? "" : error.message), true, message, message_size);
    }
    return ok ? INGOT_OK : (enum ingot_status)error.fault;
}

enum ingot_status ingot_write(const struct ingot_request *request, char *message,
                              size_t message_size) {
    return serve(write_model, request, message, message_size);
}

enum ingot_status ingot_calibrate(const struct ingot_request *request, char *message,
                                  size_t message_size) {
    return serve(calibrate_model, request, message, message_size);
}

enum ingot_status ingot_validate(const struct ingot_request *request, char *message,
                                 size_t message_size) {
    return serve(validate_model, request, message, message_size);
}
