#include "run/calibrator.h"

#include <sys/stat.h>

#include "calibrate/quick/quick.h"
#include "calibrate/sample_text.h"
#include "core/support/clock.h"
#include "core/support/json.h"
#include "core/support/numbers.h"
#include "remote/check/check.h"
#include "run/claims.h"
#include "run/open.h"
#include "run/source.h"

// Rises only if a field changes its meaning or goes away.
#define JSON_VERSION 1
#define DEFAULT_CHUNK_TOKENS 512
#define LEAST_CHUNK_TOKENS 16
#define MOST_CHUNK_TOKENS 32768

#define FIELD(name) offsetof(struct calibrator_options, name)

const struct option calibrator_option_table[] = {
    {"--file", 'f', OPTION_STRING, FIELD(text), "TEXT",
     "Run the model on this text, for error feedback."},
    {"--save-imatrix", 0, OPTION_STRING, FIELD(save_imatrix), "FILE",
     "Also write a plain importance file, for llama-quantize."},
    {"--chunks", 0, OPTION_COUNT, FIELD(chunks), "N", "Use at most N chunks of the text."},
    {"--ctx-size", 'c', OPTION_COUNT, FIELD(chunk_tokens), "N", "Tokens in a chunk (default 512)."},
    {"--parse-special", 0, OPTION_FLAG, FIELD(parse_special), NULL,
     "Read words such as <|im_start|> as control tokens."},
    {"--memory", 0, OPTION_SIZE, FIELD(memory), "SIZE",
     "Activations that would pass this go to disk (default 4GiB)."},
    {0},
};

static bool check_usage(const struct calibrator_options *options, struct error *error) {
    if (options->text == NULL && (options->chunks > 0 || options->chunk_tokens > 0 ||
                                  options->parse_special || options->memory > 0)) {
        return fail(error, FAULT_USAGE,
                    "--chunks, --ctx-size, --parse-special and --memory need a text (-f)");
    }
    if (options->chunk_tokens > 0 &&
        (options->chunk_tokens < LEAST_CHUNK_TOKENS || options->chunk_tokens > MOST_CHUNK_TOKENS)) {
        return fail(error, FAULT_USAGE, "--ctx-size is from %d to %d", LEAST_CHUNK_TOKENS,
                    MOST_CHUNK_TOKENS);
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

// `text` may be NULL.
static const struct model *
open_model(struct context *context, const struct calibrator_options *options, struct bytes *text) {
    bool is_conversion = options->conversion.is_remote || !names_gguf(options->source);
    struct run_options run = {
        .source = options->source,
        .is_conversion = is_conversion,
        .types = is_conversion ? "auto" : "COPY",
        .device = options->device,
        .threads = options->threads,
        .conversion = options->conversion,
    };
    struct source *source = arena_new(context->arena, struct source, 1);
    if (!source_open(context, &run, source)) {
        return NULL;
    }
    source->model = model_with_sources(context->arena, &source->model, &text, text != NULL);
    return claim_outputs(context, options, &source->model) ? &source->model : NULL;
}

// Returns the file, or NULL.
static struct bytes *read_text(struct context *context, const struct calibrator_options *options,
                               struct full_request *request) {
    *request = (struct full_request){
        .has_feedback = true,
        .chunk_tokens = options->chunk_tokens > 0 ? options->chunk_tokens : DEFAULT_CHUNK_TOKENS,
        .ignores_special = !options->parse_special,
    };
    struct bytes *text = open_bytes(context, options->text);
    if (text == NULL || !sample_text_read(context, text, &request->text.text)) {
        return NULL;
    }
    request->text.name = text->name;
    request->text.tokens =
        options->chunks > 0 && options->chunks < MOST_FULL_TOKENS
            ? MIN(options->chunks * request->chunk_tokens, (int64_t)MOST_FULL_TOKENS)
            : MOST_FULL_TOKENS;
    return text;
}

static struct calibration *open_calibration(struct context *context,
                                            const struct calibrator_options *options) {
    struct full_request request = {0};
    struct bytes *text = NULL;
    if (options->text != NULL && (text = read_text(context, options, &request)) == NULL) {
        return NULL;
    }
    const struct model *model = open_model(context, options, text);
    struct calibration *calibration = NULL;
    const char *obstacle = NULL;
    if (model == NULL ||
        !(text != NULL ? full_open(context, model, &request, &calibration, &obstacle)
                       : quick_open(context, model, &request.text, &calibration, &obstacle))) {
        return NULL;
    }
    if (calibration == NULL) {
        error_set(context->error, FAULT_INPUT, "%s: cannot be calibrated: %s", model->name,
                  obstacle);
    }
    return calibration;
}

// As `full_record`, for an importance file.
static bool record_importance(struct context *context, struct calibration *calibration,
                              const struct calibration_run *run,
                              struct calibration_counts *counts) {
    if (!calibration->measure(context, calibration, run) ||
        !importance_save(context, calibration, run->device, run->path)) {
        return false;
    }
    const struct importance_file *importance = calibration_importance(calibration);
    struct stat status = {0};
    stat(run->path, &status);
    *counts = (struct calibration_counts){
        .bytes = (uint64_t)status.st_size,
        .tokens = metadata_integer(importance->stream_keys, CALIBRATION_KEY ".tokens", 0),
        .inputs = (int64_t)importance->entry_count,
    };
    return true;
}

struct attempt {
    const struct calibrator_options *options;
    struct device *device;
    struct calibration_outcome *outcome;
};

static bool attempt_calibration(struct context *context, void *user) {
    const struct attempt *attempt = user;
    const struct calibrator_options *options = attempt->options;
    struct calibration_run run = {
        .path = options->output,
        .device_name = options->device,
        .device = attempt->device,
        .threads = options->threads,
        .effort = EFFORT_DEFAULT,
        .memory = options->memory,
    };
    struct calibration *calibration = open_calibration(context, options);
    return calibration != NULL &&
           (options->text != NULL ? full_record : record_importance)(context, calibration, &run,
                                                                     &attempt->outcome->counts) &&
           (options->save_imatrix == NULL ||
            importance_save(context, calibration, run.device, options->save_imatrix));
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
        {"bytes", (int64_t)outcome->counts.bytes},
        {"tokens", outcome->counts.tokens},
        {"passes", 1},
        {"inputs", outcome->counts.inputs},
        {"factors", outcome->counts.factors},
        {"sensitivities", 0},
    };
    cJSON *report = json_new_object(arena);
    for (size_t index = 0; index < COUNT_OF(integers); index++) {
        cJSON_AddItemToObject(report, integers[index].key, json_new_integer(integers[index].value));
    }
    json_add_text(arena, report, "path", path);
    cJSON_AddNumberToObject(report, "seconds", outcome->seconds);
    return report;
}
