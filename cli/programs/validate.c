// validate: checks GGUF files, or the kernels of each device.
#include "cli/program.h"
#include "run/validation.h"
#include "validate/formats/formats.h"

struct request {
    struct validation_options checks;
    bool kernels;
};

static const struct option device_options[] = {
    {"--kernels", 0, OPTION_FLAG, offsetof(struct request, kernels), NULL,
     "Compare every device, or the one named, with the CPU."},
    {0},
};

static bool run_kernels(struct program *program, const struct request *request) {
    struct context *context = program->context;
    if (program->arguments.count > 0 || request->checks.against != NULL ||
        request->checks.junit != NULL || request->checks.html != NULL) {
        return fail(context->error, FAULT_USAGE, "--kernels takes no files");
    }
    const char *device = equals(program->common.device, "auto") ? NULL : program->common.device;
    struct kernel_report report = {0};
    if (!validate_kernels(context, device, NULL, &report)) {
        return false;
    }
    if (program->common.json) {
        program->result = kernel_report_json(context->arena, &report);
    } else {
        kernel_report_write_text(stdout, &report);
    }
    return report.failed_count == 0 ||
           fail(context->error, FAULT_INPUT,
                "%zu kernels differ from the CPU's; use --device cpu, and report the driver",
                report.failed_count);
}

static void print_report(void *user, const struct report *report) {
    const struct program *program = user;
    if (!program->common.json) {
        report_write_text(stdout, report, program->common.verbose);
    }
}

static bool run(struct program *program, void *user) {
    struct request *request = user;
    if (request->kernels) {
        return run_kernels(program, request);
    }
    struct validation_options *options = &request->checks;
    options->files = program->arguments;
    options->device = program->common.device;
    options->threads = (int)program->common.threads;
    options->on_report = print_report;
    options->user = program;
    struct validation_outcome outcome = {0};
    bool ok = run_validation(program->context, options, &outcome);
    if (program->common.json) {
        program->result = reports_json(program->context->arena, outcome.reports, outcome.count, ok);
    } else if (outcome.count > 1) {
        struct ranking ranking = ranking_of_reports(outcome.reports, outcome.count);
        putchar('\n');
        ranking_write_text(stdout, program->context->arena, &ranking);
    }
    return ok;
}

int main(int argc, char **argv) {
    struct request request = {0};
    const struct option_group groups[] = {
        {"Checks", check_option_table, &request.checks},
        {"Limits", limit_option_table, &request.checks},
        {"Reports", report_option_table, &request.checks},
        {"Devices", device_options, &request},
    };
    const struct command command = {
        .name = "validate",
        .usage = "[OPTIONS] FILE.gguf... | --kernels",
        .summary =
            "Checks GGUF files, local or remote, made by any tool. Exits with 1 if one fails.",
        .groups = groups,
        .group_count = COUNT_OF(groups),
    };
    return program_main(&command, argc, argv, run, &request);
}
