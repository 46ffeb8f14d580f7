#include "run/calibrator.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "calibrate/quick/quick.h"
#include "core/support/clock.h"
#include "core/support/json.h"
#include "core/system/system.h"
#include "remote/check/check.h"
#include "remote/remote.h"
#include "run/claims.h"
#include "run/open.h"
#include "run/run.h"
#include "run/source.h"

// Rises only if a field changes its meaning or goes away.
#define JSON_VERSION 1
#define DEFAULT_TOKENS 512

#define FIELD(name) offsetof(struct calibrator_options, name)

const struct option calibrator_option_table[] = {
    {"--file", 'f', OPTION_STRING, FIELD(text), "TEXT",
     "Run the model on this text, for error feedback and size targets."},
    {"--save-imatrix", 0, OPTION_STRING, FIELD(save_imatrix), "FILE",
     "Also write a plain importance file, for llama-quantize."},
    {"--chunks", 0, OPTION_COUNT, FIELD(chunks), "N", "Use at most N chunks of the text."},
    {"--ctx-size", 'c', OPTION_COUNT, FIELD(chunk_tokens), "N", "Tokens in a chunk (default 512)."},
    {"--parse-special", 0, OPTION_FLAG, FIELD(parse_special), NULL,
     "Read words such as <|im_start|> as control tokens."},
    {"--probe-tokens", 0, OPTION_COUNT, FIELD(probe_tokens), "N",
     "Tokens to run for each tensor's sensitivity (default 512)."},
    {"--no-sensitivity", 0, OPTION_FLAG, FIELD(no_sensitivity), NULL,
     "Skip those runs; only a size target needs them."},
    {"--memory", 0, OPTION_SIZE, FIELD(memory), "SIZE",
     "For Hessians (default: a third of the machine's); less takes more passes."},
    {0},
};

static bool check_usage(const struct calibrator_options *options, struct error *error) {
    if (options->text == NULL &&
        (options->chunks > 0 || options->chunk_tokens > 0 || options->parse_special ||
         options->probe_tokens > 0 || options->no_sensitivity || options->memory > 0)) {
        return fail(error, FAULT_USAGE,
                    "--chunks, --ctx-size, --parse-special, --probe-tokens, --no-sensitivity and "
                    "--memory need a text (-f)");
    }
    if (options->chunk_tokens > 0 &&
        (options->chunk_tokens < LEAST_CHUNK_TOKENS || options->chunk_tokens > MOST_CHUNK_TOKENS)) {
        return fail(error, FAULT_USAGE, "--ctx-size is from %d to %d", LEAST_CHUNK_TOKENS,
                    MOST_CHUNK_TOKENS);
    }
    if (options->probe_tokens > 0 && options->probe_tokens < LEAST_CHUNK_TOKENS) {
        return fail(error, FAULT_USAGE, "--probe-tokens is at least %d", LEAST_CHUNK_TOKENS);
    }
    return true;
}

static bool claim_outputs(struct context *context, const struct calibrator_options *options,
                          const struct model *inputs) {
    struct claims claims = {0};
    claims_add(context->arena, &claims, options->output,
               options->text == NULL ? FILE_IMPORTANCE : FILE_CALIBRATION);
    claims_add(context->arena, &claims, options->save_imatrix, FILE_IMPORTANCE);
    return claims_check(context, &claims, inputs);
}

// The run that would write the source as a GGUF file, in the types that it has.
static struct run_options copying_run(const struct calibrator_options *options) {
    // The file is only run, and what a user would publish is checked when that is made.
    static const char *everything[] = {"*"};
    bool is_conversion = options->conversion.is_remote || !names_gguf(options->source);
    return (struct run_options){
        .source = options->source,
        .is_conversion = is_conversion,
        .types = is_conversion ? "auto" : "COPY",
        .device = options->device,
        .threads = options->threads,
        .conversion = options->conversion,
        .calibrate = "off",
        .no_projector = true,
        .ignored = {everything, 1},
    };
}

static bool calibrate_quickly(struct context *context, const struct calibrator_options *options,
                              struct device *device, struct calibration_outcome *outcome) {
    struct run_options run = copying_run(options);
    struct source *source = arena_new(context->arena, struct source, 1);
    struct quick *quick = NULL;
    const char *obstacle = NULL;
    if (!source_open(context, &run, source) || !claim_outputs(context, options, &source->model) ||
        !quick_open(context, &source->model, &(struct calibration_text){0}, &quick, &obstacle)) {
        return false;
    }
    if (quick == NULL) {
        return fail(context->error, FAULT_INPUT, "%s: cannot be calibrated: %s", source->model.name,
                    obstacle);
    }
    if (!quick_measure(context, quick, device, options->threads, options->output) ||
        !quick_save(context, quick, device, options->output) ||
        (options->save_imatrix != NULL &&
         !quick_save(context, quick, device, options->save_imatrix))) {
        return false;
    }
    const struct importance_file *importance = quick_importance(quick);
    struct stat status = {0};
    stat(options->output, &status);
    *outcome = (struct calibration_outcome){
        .bytes = (uint64_t)status.st_size,
        .tokens = metadata_integer(importance->stream_keys, CALIBRATION_KEY ".tokens", 0),
        .passes = 1,
        .input_count = (int64_t)importance->entry_count,
    };
    return true;
}

static void remove_path(void *path) {
    remove(path);
}

// libllama maps a local GGUF file. Any other source is first written as one, beside the output,
// until the context's arena ends. `*sources` gets the files that it was made from.
static const char *local_model(struct context *context, const struct calibrator_options *options,
                               struct model *sources) {
    struct run_options run = copying_run(options);
    if (!run.is_conversion && !is_remote_name(options->source)) {
        return options->source;
    }
    char *folder = arena_format(context->arena, "%s.XXXXXX", options->output);
    if (mkdtemp(folder) == NULL) {
        error_set_errno(context->error, "%s: cannot create", folder);
        return NULL;
    }
    arena_defer(context->arena, remove_path, folder);
    static const char *const endings[] = {".partial", ".journal", ""};
    for (size_t index = 0; index < COUNT_OF(endings); index++) {
        char *path = arena_format(context->arena, "%s/model.gguf%s", folder, endings[index]);
        arena_defer(context->arena, remove_path, path);
        run.output = path;
    }
    struct outcome outcome;
    if (!run_write(context, &run, &outcome)) {
        context->error->message[strcspn(context->error->message, "\n")] =
            '\0'; // it will not resume
        return NULL;
    }
    *sources = *outcome.model;
    return run.output;
}

// A checkpoint is converted beside the output, so the names are claimed before it is opened.
static bool claim_before_reading(struct context *context, const struct calibrator_options *options,
                                 struct bytes *text) {
    struct model inputs = {0};
    *arena_push(context->arena, inputs.sources, inputs.source_count) = text;
    inputs_add_if_local(context->arena, &inputs, options->source);
    return claim_outputs(context, options, &inputs);
}

static bool calibrate_on_text(struct context *context, const struct calibrator_options *options,
                              struct device *device, struct calibration_outcome *outcome) {
    struct model model = {0};
    struct calibration_request request = {
        .model = &model,
        .reads_special = options->parse_special,
        .chunk_tokens = options->chunk_tokens > 0 ? options->chunk_tokens : DEFAULT_TOKENS,
        .most_chunks = options->chunks,
        .probe_tokens = options->no_sensitivity     ? 0
                        : options->probe_tokens > 0 ? options->probe_tokens
                                                    : DEFAULT_TOKENS,
        .memory = options->memory > 0 ? options->memory : system_memory_bytes() / 3,
        .path = options->output,
        .importance_path = options->save_imatrix,
        .threads = options->threads,
        .uses_gpu = !starts_with(options->device, "cpu"),
        .device = device,
    };
    omp_set_num_threads(request.threads);
    struct model original = {0};
    struct bytes *text = open_bytes(context, options->text);
    if (text == NULL || !sample_text_read(context, text, &request.text) ||
        !claim_before_reading(context, options, text) ||
        (request.model_path = local_model(context, options, &original)) == NULL ||
        !open_gguf(context, request.model_path, &model)) {
        return false;
    }
    request.text_name = text->name;
    model = model_with_sources(context->arena, &model, &text, 1);
    model = model_with_sources(context->arena, &model, original.sources, original.source_count);
    bool ok = calibrate(context, &request, outcome);
    task_end(context->listener);
    return ok;
}

struct attempt {
    const struct calibrator_options *options;
    struct device *device;
    struct calibration_outcome *outcome;
};

static bool attempt_calibration(struct context *context, void *user) {
    const struct attempt *attempt = user;
    return (attempt->options->text == NULL ? calibrate_quickly : calibrate_on_text)(
        context, attempt->options, attempt->device, attempt->outcome);
}

bool run_calibrator(struct context *context, const struct calibrator_options *options,
                    struct calibration_outcome *outcome) {
    double start = clock_seconds();
    struct device *device =
        check_usage(options, context->error) ? device_open(context, options->device, NULL) : NULL;
    bool ok = device != NULL && with_second_reading(context, attempt_calibration,
                                                    &(struct attempt){options, device, outcome});
    outcome->seconds = clock_seconds() - start;
    return ok;
}

cJSON *calibration_json(struct arena *arena, const char *path,
                        const struct calibration_outcome *outcome) {
    const struct {
        const char *key;
        int64_t value;
    } integers[] = {
        {"version", JSON_VERSION},
        {"bytes", (int64_t)outcome->bytes},
        {"tokens", outcome->tokens},
        {"passes", outcome->passes},
        {"inputs", outcome->input_count},
        {"factors", outcome->factor_count},
        {"sensitivities", outcome->measured_count},
    };
    cJSON *report = json_new_object(arena);
    for (size_t index = 0; index < COUNT_OF(integers); index++) {
        cJSON_AddItemToObject(report, integers[index].key, json_new_integer(integers[index].value));
    }
    json_add_text(arena, report, "path", path);
    cJSON_AddNumberToObject(report, "seconds", outcome->seconds);
    return report;
}
