// calibrate: measures a model on a text, for `quantize --imatrix`.
#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "calibrate/calibrate.h"
#include "cli/program.h"
#include "core/support/clock.h"
#include "core/support/json.h"
#include "remote/remote.h"
#include "run/open.h"

// Rises only if a field changes its meaning or goes away.
#define JSON_VERSION 1

struct options {
    const char *text;
    const char *output;
    const char *save_imatrix;
    int64_t chunks;
    int64_t chunk_tokens;
    bool parse_special;
    int64_t probe_tokens;
    bool no_sensitivity;
    uint64_t memory;
};

#define FIELD(name) offsetof(struct options, name)

static const struct option option_table[] = {
    {"--file", 'f', OPTION_STRING, FIELD(text), "TEXT", "The text to run the model on."},
    {"--output", 'o', OPTION_STRING, FIELD(output), "FILE", "The calibration file to write."},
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

static bool check_usage(const struct program *program, const struct options *options) {
    struct error *error = program->context->error;
    if (program->arguments.count != 1 || options->text == NULL || options->output == NULL) {
        return fail(error, FAULT_USAGE, "name one GGUF file, a text (-f) and an output (-o)");
    }
    if (is_remote_name(program->arguments.items[0])) {
        return fail(error, FAULT_USAGE,
                    "libllama runs only a local file; download the model first");
    }
    if (options->chunk_tokens < LEAST_CHUNK_TOKENS || options->chunk_tokens > MOST_CHUNK_TOKENS) {
        return fail(error, FAULT_USAGE, "--ctx-size is from %d to %d", LEAST_CHUNK_TOKENS,
                    MOST_CHUNK_TOKENS);
    }
    if (options->probe_tokens < LEAST_CHUNK_TOKENS) {
        return fail(error, FAULT_USAGE, "--probe-tokens is at least %d", LEAST_CHUNK_TOKENS);
    }
    return options->save_imatrix == NULL || !equals(options->save_imatrix, options->output) ||
           fail(error, FAULT_USAGE, "--save-imatrix and --output name the same file");
}

static void print_outcome(struct program *program, const char *path,
                          const struct calibration_outcome *outcome, double seconds) {
    struct arena *arena = program->context->arena;
    if (!program->common.json) {
        printf("%s: %s, from %" PRId64 " tokens in %.1f s\n  %" PRId64 " of %" PRId64
               " inputs have a factor for error feedback\n  %" PRId64
               " tensors have a measured sensitivity\n",
               text_printable(arena, text_of(path)), size_text(outcome->bytes).text,
               outcome->tokens, seconds, outcome->factor_count, outcome->input_count,
               outcome->measured_count);
        return;
    }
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
    cJSON_AddNumberToObject(report, "seconds", seconds);
    puts(json_print(arena, report));
}

static bool open_inputs(struct context *context, const char *text_name, struct model *model,
                        struct calibration_request *request) {
    struct bytes *text = open_bytes(context, text_name);
    if (text == NULL || !sample_text_read(context, text, &request->text) ||
        !open_gguf(context, request->model_path, model)) {
        return false;
    }
    request->text_name = text->name;
    *model = model_with_sources(context->arena, model, &text, 1);
    return true;
}

static bool run(struct program *program, void *user) {
    const struct options *options = user;
    struct context *context = program->context;
    if (!check_usage(program, options) || !runtime_is_available(context->error)) {
        return false;
    }
    struct model model = {0};
    struct calibration_request request = {
        .model = &model,
        .model_path = program->arguments.items[0],
        .reads_special = options->parse_special,
        .chunk_tokens = options->chunk_tokens,
        .most_chunks = options->chunks,
        .probe_tokens = options->no_sensitivity ? 0 : options->probe_tokens,
        .memory = options->memory,
        .path = options->output,
        .importance_path = options->save_imatrix,
        .threads = (int)program->common.threads,
        .uses_gpu = !starts_with(program->common.device, "cpu"),
        .device = device_open(context, program->common.device, NULL),
    };
    omp_set_num_threads(request.threads);
    struct calibration_outcome outcome;
    double start = clock_seconds();
    bool ok = request.device != NULL && open_inputs(context, options->text, &model, &request) &&
              calibrate(context, &request, &outcome);
    task_end(context->listener);
    if (ok) {
        print_outcome(program, options->output, &outcome, clock_seconds() - start);
    }
    return ok;
}

int main(int argc, char **argv) {
    // OpenBLAS's idle threads would spin against libllama's. This is its shortest wait.
    setenv("OPENBLAS_THREAD_TIMEOUT", "4", 0);
    struct options options = {
        .chunk_tokens = 512,
        .probe_tokens = 512,
        .memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 3,
    };
    const struct option_group groups[] = {{"Calibration", option_table, &options}};
    const struct command command = {
        .name = "calibrate",
        .usage = "[OPTIONS] MODEL.gguf -f TEXT -o FILE",
        .summary = "Runs a model on a text through libllama. With FILE as --imatrix, quantize "
                   "rounds with error\nfeedback and can meet a --target-size.",
        .groups = groups,
        .group_count = COUNT_OF(groups),
    };
    return program_main(&command, argc, argv, run, &options);
}
