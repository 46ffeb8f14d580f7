#include <inttypes.h>

#include "validate/formats/formats.h"

// A wrong model can differ in every tensor; the other formats list them all.
#define MOST_OF_A_KIND 8

static const char *printable(const struct report *report, const char *text) {
    return text_printable(report->arena, text_of(text));
}

static void write_findings(FILE *out, const struct report *report, bool lists_all) {
    struct map seen = {0};
    size_t hidden = 0;
    for (size_t index = 0; index < report->finding_count; index++) {
        const struct finding *finding = &report->findings[index];
        size_t earlier = map_get(&seen, text_of(finding->code));
        size_t number = earlier == MAP_ABSENT ? 1 : earlier + 1;
        map_put(report->arena, &seen, text_of(finding->code), number);
        if (number > MOST_OF_A_KIND && !lists_all) {
            hidden++;
            continue;
        }
        fprintf(out, "  %s: %s [%s]\n", severity_name(finding->severity),
                printable(report, finding->message), finding->code);
    }
    if (hidden > 0) {
        fprintf(out, "  and %zu more of these kinds; --verbose lists them\n", hidden);
    }
}

static void write_tensors(FILE *out, const struct report *report) {
    for (size_t index = 0; index < report->model->tensor_count; index++) {
        const struct tensor *tensor = &report->model->tensors[index];
        const struct tensor_figures *figures = &report->tensors[index];
        if (figures->is_compared) {
            fprintf(out, "  %-40s %-8s error %-10.3g limit %.3g\n", printable(report, tensor->name),
                    tensor->type->name, figures->error, figures->limit);
        }
    }
}

static void write_behaviour(FILE *out, const struct behaviour *behaviour) {
    fprintf(out, "  KL divergence over %" PRId64 " tokens: mean %.5f +- %.5f, ", behaviour->tokens,
            behaviour->mean_divergence.value, behaviour->mean_divergence.error);
    fprintf(out, "99%% %.4f, 99.9%% %.4f, largest %.4f\n", behaviour->divergence_p99,
            behaviour->divergence_p999, behaviour->largest_divergence);
    fprintf(out, "  Same top token: %.2f%% +- %.2f%%\n", 100 * behaviour->top_agreement.value,
            100 * behaviour->top_agreement.error);
    fprintf(out, "  Perplexity: %.3f +- %.3f; the source's: %.3f +- %.3f\n",
            behaviour->perplexity.value, behaviour->perplexity.error,
            behaviour->source_perplexity.value, behaviour->source_perplexity.error);
}

static void write_summary(FILE *out, const struct report *report) {
    fprintf(out, "  %s, %zu tensors, %s, %.2f bits a weight\n  Checked:",
            printable(report, metadata_string(&report->model->metadata, "general.architecture",
                                              "no architecture")),
            report->model->tensor_count, size_text(report->bytes).text,
            report_bits_per_weight(report));
    for (enum check check = 0; check < CHECK_END; check++) {
        if (report->has_run[check]) {
            fprintf(out, "%s %s", check == 0 ? "" : ",", check_name(check));
        }
    }
    if (report_checked_share(report) < 1) {
        fprintf(out, " (%.2g%% of the weights)", 100 * report_checked_share(report));
    }
    fputc('\n', out);
    if (report_overall_error(report) >= 0) {
        fprintf(out, "  Relative error against %s: %.3g\n", printable(report, report->source_name),
                report_overall_error(report));
    }
}

void reports_write_text(FILE *out, const struct report *reports, size_t count, bool lists_tensors) {
    for (const struct report *report = reports; report < reports + count; report++) {
        fprintf(out, "%s: %s\n", printable(report, report->name),
                report_passed(report) ? "passed" : "FAILED");
        if (report->model != NULL) {
            write_summary(out, report);
        }
        if (report->model != NULL && report->tensors != NULL && lists_tensors) {
            write_tensors(out, report);
        }
        if (report->behaviour != NULL) {
            write_behaviour(out, report->behaviour);
        }
        write_findings(out, report, lists_tensors);
    }
}

void kernel_report_write_text(FILE *out, const struct kernel_report *report) {
    for (size_t index = 0; index < report->result_count; index++) {
        const struct kernel_result *result = &report->results[index];
        if (index == 0 || !equals(result->device, result[-1].device)) {
            fprintf(out, "%s\n", result->device);
        }
        fprintf(out, "  %-8s %016" PRIx64 "  ", result->type->name, result->hash);
        if (result->problem == NULL) {
            fprintf(out, "%d cases agree\n", result->cases);
        } else {
            fprintf(out, "FAILED %d of %d: %s\n", result->failures, result->cases, result->problem);
        }
    }
    fprintf(out, "%s\n", report->failed_count == 0 ? "passed" : "FAILED");
}
