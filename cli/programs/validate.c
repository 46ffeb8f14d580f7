#include <stdlib.h>

#include "cli/save.h"
#include "cli/validation.h"
#include "validate/formats/formats.h"

struct request {
    struct validation_options checks;
    bool kernels;
    const char *junit;
    const char *html;
};

#define FIELD(name) offsetof(struct request, name)

static const struct option check_options[] = {
    {"--against", 0, OPTION_STRING, FIELD(checks.against), "SOURCE",
     "Compare with a GGUF file, a checkpoint's folder or a Hub repo."},
    {"--sample", 0, OPTION_FLAG, FIELD(checks.sample), NULL,
     "Read only about 1% of each tensor, evenly spread."},
    {"--sample-share", 0, OPTION_NUMBER, FIELD(checks.sample_share), "SHARE",
     "Sample this share instead, such as 0.05."},
    {"--kld", 0, OPTION_STRING, FIELD(checks.kld), "TEXT",
     "Run the file and its source on this text, and compare their predictions."},
    {"--kld-chunks", 0, OPTION_COUNT, FIELD(checks.behaviour.most_chunks), "N",
     "Use at most N chunks of it (default 16)."},
    {"--kld-context", 0, OPTION_COUNT, FIELD(checks.behaviour.chunk_tokens), "N",
     "Tokens in a chunk (default 512)."},
    {"--kernels", 0, OPTION_FLAG, FIELD(kernels), NULL,
     "Compare every device, or the one named, with the CPU."},
    {0},
};

static const struct option limit_options[] = {
    {"--max-error-ratio", 0, OPTION_NUMBER, FIELD(checks.limits.ratio), "R",
     "Allow a tensor R times its type's typical error (default 4)."},
    {"--max-error", 0, OPTION_NUMBER, FIELD(checks.limits.absolute), "E",
     "Allow no tensor a relative error above E."},
    {"--max-kld", 0, OPTION_NUMBER, FIELD(checks.behaviour.most_divergence), "D",
     "Allow a mean KL divergence of at most D."},
    {"--min-top-agreement", 0, OPTION_NUMBER, FIELD(checks.behaviour.least_agreement), "SHARE",
     "Require the source's likeliest token this often, such as 0.9."},
    {"--strict", 0, OPTION_FLAG, FIELD(checks.strict), NULL, "Count warnings as errors."},
    {"--ignore", 0, OPTION_LIST, FIELD(checks.ignored), "PATTERN",
     "Drop findings whose code, tensor or key matches this shell pattern."},
    {0},
};

static const struct option report_options[] = {
    {"--junit", 0, OPTION_STRING, FIELD(junit), "FILE", "Also write JUnit XML."},
    {"--html", 0, OPTION_STRING, FIELD(html), "FILE", "Also write a page with charts."},
    {0},
};

static bool run_kernels(struct program *program, const struct request *request) {
    struct context *context = program->context;
    if (program->arguments.count > 0 || request->checks.against != NULL || request->junit != NULL ||
        request->html != NULL) {
        return fail(context->error, FAULT_USAGE, "--kernels takes no files");
    }
    const char *device = equals(program->common.device, "auto") ? NULL : program->common.device;
    struct kernel_report report = {0};
    if (!validate_kernels(context, device, NULL, &report)) {
        return false;
    }
    if (program->common.json) {
        kernel_report_write_json(stdout, context->arena, &report);
    } else {
        kernel_report_write_text(stdout, &report);
    }
    return report.failed_count == 0 ||
           fail(context->error, FAULT_INPUT,
                "%zu kernels differ from the CPU's; use --device cpu, and report the driver",
                report.failed_count);
}

static bool save_report(const struct validation *validation, const char *path,
                        void (*write)(FILE *out, const struct report *reports, size_t count),
                        const struct report *reports) {
    struct context *context = validation->program->context;
    if (path == NULL) {
        return true;
    }
    char *data = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&data, &size);
    if (out != NULL) {
        write(out, reports, validation->program->arguments.count);
    }
    bool ok = out != NULL && fclose(out) == 0
                  ? save_text(context, path, (struct text){data, size}, validation->inputs,
                              validation->input_count)
                  : fail_errno(context->error, "%s: cannot write", path);
    free(data);
    return ok;
}

static bool run(struct program *program, void *user) {
    const struct request *request = user;
    struct context *context = program->context;
    size_t count = program->arguments.count;
    if (request->kernels) {
        return run_kernels(program, request);
    }
    if (count == 0) {
        return fail(context->error, FAULT_USAGE, "name a GGUF file");
    }
    struct validation validation = {.program = program, .options = request->checks};
    if ((request->junit != NULL && !save_check(context, request->junit)) ||
        (request->html != NULL && !save_check(context, request->html)) ||
        !validation_start(&validation)) {
        return false;
    }
    struct report *reports = arena_new(context->arena, struct report, count);
    size_t failed_count = 0;
    for (size_t index = 0; index < count; index++) {
        if (!validation_check(&validation, program->arguments.items[index], &reports[index])) {
            return false;
        }
        failed_count += !report_passed(&reports[index]);
        if (!program->common.json) {
            reports_write_text(stdout, &reports[index], 1, program->common.verbose);
        }
    }
    if (program->common.json) {
        reports_write_json(stdout, reports, count);
    }
    return save_report(&validation, request->junit, reports_write_junit, reports) &&
           save_report(&validation, request->html, reports_write_html, reports) &&
           (failed_count == 0 ||
            fail(context->error, FAULT_INPUT, "%zu of %zu files failed", failed_count, count));
}

int main(int argc, char **argv) {
    struct request request = {0};
    const struct option_group groups[] = {
        {"Checks", check_options, &request},
        {"Limits", limit_options, &request},
        {"Reports", report_options, &request},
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
