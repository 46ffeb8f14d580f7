#include "run/validation.h"

#include <stdlib.h>
#include <unistd.h>

#include "gguf/format.h"
#include "remote/check/receipt.h"
#include "remote/remote.h"
#include "run/claims.h"
#include "run/open.h"
#include "run/save.h"
#include "run/validation_source.h"
#include "validate/formats/formats.h"
#include "validate/formats/local_paths.h"

#define DEFAULT_SAMPLE_FRACTION 0.01

struct validation {
    struct context *context;
    struct validation_options options;
    struct device *device;
    struct validation_source source; // without a name if there is none
    const struct model **sources;    // for each file; NULL where there is none
    struct reference *reference;     // for --kld
    struct bytes **inputs;           // every file that has been opened
    size_t input_count;
};

static void remember_inputs(struct validation *validation, const struct model *model) {
    for (size_t index = 0; index < model->source_count; index++) {
        *arena_push(validation->context->arena, validation->inputs, validation->input_count) =
            model->sources[index];
    }
}

static bool check_kld_usage(const struct validation_options *options, bool has_source,
                            struct error *error) {
    const struct behaviour_options *flags = &options->behaviour;
    if (options->kld == NULL && options->kld_text == NULL) {
        return (flags->chunk_tokens == 0 && flags->most_chunks == 0 &&
                flags->most_divergence == 0 && flags->least_agreement == 0) ||
               fail(error, FAULT_USAGE,
                    "--max-kld, --min-top-agreement, --kld-chunks and --kld-context need --kld "
                    "TEXT");
    }
    if (!has_source) {
        return fail(error, FAULT_USAGE, "--kld needs --against SOURCE");
    }
    if (flags->chunk_tokens != 0 &&
        (flags->chunk_tokens < LEAST_KLD_CONTEXT || flags->chunk_tokens > MOST_KLD_CONTEXT)) {
        return fail(error, FAULT_USAGE, "--kld-context is from %d to %d", LEAST_KLD_CONTEXT,
                    MOST_KLD_CONTEXT);
    }
    return flags->least_agreement <= 1 ||
           fail(error, FAULT_USAGE, "--min-top-agreement is at most 1; 0.9 means 90%%");
}

static bool check_usage(const struct validation_options *options, bool has_source,
                        struct error *error) {
    if (options->sample_fraction > 1) {
        return fail(error, FAULT_USAGE, "--sample-share is at most 1; 0.05 means 5%%");
    }
    if (!has_source && (options->limits.ratio > 0 || options->limits.absolute > 0)) {
        return fail(error, FAULT_USAGE, "a limit on the error needs --against SOURCE");
    }
    if ((options->lora != NULL || options->tokenizer != NULL) &&
        (options->against == NULL || names_gguf(options->against))) {
        return fail(error, FAULT_USAGE, "--lora and --tokenizer need --against a checkpoint");
    }
    return check_kld_usage(options, has_source, error);
}

static bool open_reference(struct validation *validation) {
    struct context *context = validation->context;
    struct validation_options *options = &validation->options;
    struct bytes *text =
        options->kld_text != NULL ? options->kld_text : open_bytes(context, options->kld);
    const struct model *source =
        text == NULL ? NULL : validation_source_for(context, &validation->source, NULL);
    if (source == NULL) {
        return false;
    }
    *arena_push(context->arena, validation->inputs, validation->input_count) = text;
    options->behaviour.machine = (struct forward_options){
        .device_name = options->device, .device = validation->device, .threads = options->threads};
    validation->reference = reference_open(context, source, text, &options->behaviour);
    return validation->reference != NULL;
}

// Checks the options, and opens the device and the source.
static bool validation_start(struct validation *validation) {
    struct context *context = validation->context;
    struct validation_options *options = &validation->options;
    bool has_source = options->against != NULL || options->source != NULL;
    if (options->sample_fraction == 0) {
        options->sample_fraction = options->sample ? DEFAULT_SAMPLE_FRACTION : 1;
    }
    return check_usage(options, has_source, context->error) &&
           (validation->device = device_open(context, options->device, NULL)) != NULL &&
           (!has_source || validation_source_open(context, options, &validation->source)) &&
           ((options->kld == NULL && options->kld_text == NULL) || open_reference(validation));
}

// ggml may end the process on a file that is unsound, so such a file is not run.
static bool run_file(struct validation *validation, struct report *report) {
    const char *architecture =
        metadata_string(&report->model->metadata, "general.architecture", "");
    const char *obstacle = equals(architecture, "clip") ? "it is a projector" : NULL;
    for (size_t index = 0; index < report->finding_count; index++) {
        const struct finding *finding = &report->findings[index];
        if (finding->severity == SEVERITY_ERROR && finding->check != CHECK_SOURCE) {
            obstacle = "of its errors";
        }
    }
    if (obstacle == NULL) {
        return check_behaviour(validation->context, report, validation->reference);
    }
    report_add(report, CHECK_BEHAVIOUR, SEVERITY_NOTICE, "not-run", "",
               "the model was not run, because %s", obstacle);
    return true;
}

static bool check_header(struct validation *validation, struct report *report,
                         const struct model **source) {
    check_structure(report);
    check_model(validation->context, report);
    check_tokenizer(report);
    if (!check_template_syntax(validation->context, report)) {
        return false;
    }
    if (validation->source.name == NULL) {
        return true;
    }
    const char *adapter = metadata_string(&report->model->metadata, MERGED_ADAPTER_KEY, NULL);
    if (adapter != NULL && validation->source.checkpoint != NULL &&
        validation->source.lora == NULL) {
        report_add(report, CHECK_SOURCE, SEVERITY_NOTICE, "merged-adapter", MERGED_ADAPTER_KEY,
                   "the adapter %s was merged into this file; name it with --lora", adapter);
    }
    if ((*source = validation_source_for(validation->context, &validation->source,
                                         report->model)) == NULL) {
        return false;
    }
    remember_inputs(validation, *source);
    check_source(report, *source, validation->source.checkpoint != NULL);
    return true;
}

// Reads the weights of the file `first`, and of every later one that has the same source.
static bool check_weights(struct validation *validation, struct report *reports, size_t first) {
    struct context *context = validation->context;
    const struct model *source = validation->sources[first];
    struct report **group = NULL;
    size_t count = 0;
    for (size_t index = first; index < validation->options.files.count; index++) {
        if (index == first || (source != NULL && validation->sources[index] == source)) {
            *arena_push(context->arena, group, count) = &reports[index];
        }
    }
    const struct stages *stages =
        validation->reference == NULL ? NULL : reference_stages(validation->reference, source);
    struct meter meter = task_begin(
        context->listener, stages == NULL ? "Checking" : "Checking, and running the source");
    struct numbers_options numbers = {
        .source = source,
        .limits = validation->options.limits,
        .fraction = validation->options.sample_fraction,
        .stages = stages,
        .device = validation->device,
        .threads = validation->options.threads,
        .progress = meter.update,
        .progress_user = meter.user,
    };
    bool ok = check_numbers(context, group, count, &numbers);
    task_end(context->listener);
    return ok;
}

// A file that is damaged gives a report. False means that the check itself could not be made.
static bool open_file(struct validation *validation, const char *name, struct report *report,
                      const struct model **source) {
    struct context *context = validation->context;
    const struct validation_options *options = &validation->options;
    *report = (struct report){
        .arena = context->arena,
        .name = remote_shown_name(context->arena, name),
        .source_name = validation->source.name,
        .has_run = {[CHECK_STRUCTURE] = true},
        .ignored = options->ignored.items,
        .ignored_count = options->ignored.count,
        .is_strict = options->strict,
    };
    struct model *model = arena_new(context->arena, struct model, 1);
    bool is_open = open_gguf(context, name, model);
    remember_inputs(validation, model);
    if (!is_open) {
        report_add(report, CHECK_STRUCTURE, SEVERITY_ERROR, "unreadable", "", "%s",
                   context->error->message);
        return context->error->fault == FAULT_INPUT;
    }
    report->model = model;
    report->name = model->name;
    for (size_t index = 0; index < model->source_count; index++) {
        report->bytes += model->sources[index]->size;
    }
    return receipts_check(context, model) && check_header(validation, report, source);
}

static bool check_files(struct validation *validation, struct report *reports) {
    const struct validation_options *options = &validation->options;
    const struct string_list *files = &options->files;
    validation->sources = arena_new(validation->context->arena, const struct model *, files->count);
    for (size_t index = 0; index < files->count; index++) {
        if (!open_file(validation, files->items[index], &reports[index],
                       &validation->sources[index])) {
            return false;
        }
    }
    for (size_t index = 0; index < files->count; index++) {
        struct report *report = &reports[index];
        if (report->model != NULL &&
            ((!report->has_run[CHECK_NUMBERS] && !check_weights(validation, reports, index)) ||
             (validation->reference != NULL && !run_file(validation, report)))) {
            return false;
        }
        if (options->on_report != NULL) {
            options->on_report(options->user, report);
        }
    }
    return true;
}

static void write_html(FILE *out, const struct report *reports, size_t count) {
    struct ranking ranking = ranking_of_reports(reports, count);
    ranking_write_html(out, reports->arena, &ranking);
}

static bool save_report(const struct validation *validation, const char *path,
                        void (*write)(FILE *out, const struct report *reports, size_t count),
                        const struct report *reports) {
    struct context *context = validation->context;
    if (path == NULL) {
        return true;
    }
    char *data = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&data, &size);
    if (out != NULL) {
        write(out, reports, validation->options.files.count);
    }
    bool ok = out != NULL && fclose(out) == 0
                  ? save_text(context, path, (struct text){data, size}, validation->inputs,
                              validation->input_count)
                  : fail_errno(context->error, "%s: cannot write", path);
    free(data);
    return ok;
}

// Any file of a split set stands for the set, which is opened by its first file, and only once.
static struct string_list first_files(struct arena *arena, const struct string_list *files) {
    struct string_list firsts = {0};
    struct map seen = {0};
    for (size_t index = 0; index < files->count; index++) {
        const char *name = files->items[index];
        const char *stem = NULL;
        size_t number = 0;
        size_t count = 0;
        bool is_split = gguf_split_name_parse(arena, name, &stem, &number, &count);
        name = is_split ? gguf_split_name(arena, stem, 0, count) : name;
        if (!is_split || map_put(arena, &seen, text_of(name), index) == MAP_ABSENT) {
            *arena_push(arena, firsts.items, firsts.count) = name;
        }
    }
    return firsts;
}

static bool claim_reports(struct context *context, const struct validation_options *options) {
    struct claims claims = {0};
    claims_add(context->arena, &claims, options->junit, FILE_XML);
    claims_add(context->arena, &claims, options->html, FILE_HTML);
    struct model inputs = {0};
    inputs_add_if_local(context->arena, &inputs, options->kld);
    inputs_add_if_local(context->arena, &inputs, options->against);
    for (size_t index = 0; claims.count > 0 && index < options->files.count; index++) {
        inputs_add_if_local(context->arena, &inputs, options->files.items[index]);
    }
    for (size_t index = 0; index < claims.count; index++) {
        if (claims_check(context, &(struct claims){&claims.items[index], 1}, &inputs)) {
            unlink(claims.items[index].path);
        }
    }
    return claims_check(context, &claims, &inputs);
}

bool run_validation(struct context *context, const struct validation_options *options,
                    struct validation_outcome *outcome) {
    struct validation validation = {.context = context, .options = *options};
    validation.options.files = first_files(context->arena, &options->files);
    size_t count = validation.options.files.count;
    if (!claim_reports(context, options)) {
        return false;
    }
    if (count == 0) {
        return fail(context->error, FAULT_USAGE, "name a GGUF file");
    }
    struct report *reports = arena_new(context->arena, struct report, count);
    if (!validation_start(&validation) || !check_files(&validation, reports)) {
        return false;
    }
    size_t failed_count = 0;
    for (size_t index = 0; index < count; index++) {
        failed_count += !report_passed(&reports[index]);
    }
    reports_hide_folders(reports, count);
    *outcome = (struct validation_outcome){reports, count};
    return save_report(&validation, options->junit, reports_write_junit, reports) &&
           save_report(&validation, options->html, write_html, reports) &&
           (failed_count == 0 ||
            fail(context->error, FAULT_INPUT, "%zu of %zu files failed", failed_count, count));
}
