// calibrate: measures a model, for the --imatrix of `quantize` and `convert`.
#include <inttypes.h>
#include <stdio.h>

#include "cli/program.h"
#include "run/calibrator.h"

static const struct option output_options[] = {
    {"--output", 'o', OPTION_STRING, offsetof(struct calibrator_options, output), "FILE",
     "The file to write."},
    {"--model", 'm', OPTION_STRING, offsetof(struct calibrator_options, source), "MODEL",
     "Another way to name the model, as for llama-imatrix."},
    {0},
};

static void print_outcome(struct arena *arena, const struct calibrator_options *options,
                          const struct calibration_outcome *outcome) {
    printf("%s: %s, from %" PRId64 " tokens in %.1f s\n",
           text_printable(arena, text_of(options->output)), size_text(outcome->counts.bytes).text,
           outcome->counts.tokens, outcome->seconds);
    if (options->text != NULL) {
        printf("  %" PRId64 " of %" PRId64 " inputs have a factor for error feedback\n",
               outcome->counts.factors, outcome->counts.inputs);
    }
}

static bool run(struct program *program, void *user) {
    struct calibrator_options *options = user;
    struct context *context = program->context;
    if (program->arguments.count != (options->source == NULL) || options->output == NULL) {
        return fail(context->error, FAULT_USAGE, "name one model, and an output (-o)");
    }
    options->source = options->source != NULL ? options->source : program->arguments.items[0];
    options->device = program->common.device;
    options->threads = (int)program->common.threads;
    struct calibration_outcome outcome;
    if (!run_calibrator(context, options, &outcome)) {
        return false;
    }
    if (program->common.json) {
        program->result = calibration_json(context->arena, options->output, &outcome);
    } else {
        print_outcome(context->arena, options, &outcome);
    }
    return true;
}

int main(int argc, char **argv) {
    struct calibrator_options options = {0};
    const struct option_group groups[] = {
        {"Output", output_options, &options},
        {"Calibration", calibrator_option_table, &options},
        {"For a checkpoint", conversion_option_table, &options.conversion},
    };
    const struct command command = {
        .name = "calibrate",
        .usage = "[OPTIONS] MODEL [-f TEXT] -o FILE",
        .summary =
            "Runs a GGUF file, a checkpoint or a Hub repo, and writes its importance. Given a "
            "text, FILE\nalso lets quantize round with error feedback.",
        .groups = groups,
        .group_count = COUNT_OF(groups),
    };
    return program_main(&command, argc, argv, run, &options);
}
