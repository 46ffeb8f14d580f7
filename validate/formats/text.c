// Reports for a terminal.
#include <inttypes.h>
#include <string.h>

#include "core/support/numbers.h"
#include "validate/formats/formats.h"

// A wrong model can differ in every tensor; the other formats list them all.
#define MOST_OF_A_KIND 8

static const char *printable(const struct report *report, const char *text) {
    return text_printable(report->arena, text_of(text));
}

static const char *verdict(const struct report *report) {
    return report_passed(report) ? "passed" : "FAILED";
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
    if (report_checked_fraction(report) < 1) {
        fprintf(out, " (%.2g%% of the weights)", 100 * report_checked_fraction(report));
    }
    fputc('\n', out);
    if (report_overall_error(report) >= 0) {
        fprintf(out, "  Relative error against %s: %.3g\n", printable(report, report->source_name),
                report_overall_error(report));
    }
}

void report_write_text(FILE *out, const struct report *report, bool lists_tensors) {
    fprintf(out, "%s: %s\n", printable(report, report->name), verdict(report));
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

static void write_quant(FILE *out, struct arena *arena, const struct ranking *ranking,
                        const struct quant *quant) {
    const struct behaviour *behaviour = quant_behaviour(quant);
    fprintf(out, " %10s", quant->bytes == 0 ? "-" : size_text(quant->bytes).text);
    if (quant->report != NULL) {
        fprintf(out, "  %s", verdict(quant->report));
    }
    if (ranking_has_behaviour(ranking)) {
        fprintf(out, " %8s",
                behaviour == NULL ? "-"
                                  : arena_format(arena, "%.4f", behaviour->mean_divergence.value));
    }
    if (*quant->advice != '\0') {
        fprintf(out, "  %s", text_printable(arena, text_of(quant->advice)));
    }
    fputc('\n', out);
}

void ranking_write_text(FILE *out, struct arena *arena, const struct ranking *ranking) {
    const char **labels = arena_new(arena, const char *, ranking->count);
    int width = (int)strlen("file");
    for (size_t index = 0; index < ranking->count; index++) {
        labels[index] = text_printable(arena, text_of(ranking->quants[index].label));
        width = MAX(width, (int)strlen(labels[index]));
    }
    fprintf(out, "  %-*s %10s%s%s\n", width, "file", "size",
            ranking->quants->report != NULL ? "  result" : "",
            ranking_has_behaviour(ranking) ? "  KL div." : "");
    for (size_t index = 0; index < ranking->count; index++) {
        fprintf(out, "  %-*s", width, labels[index]);
        write_quant(out, arena, ranking, &ranking->quants[index]);
    }
    if (ranking->recommended != NULL && ranking->count > 1) {
        fprintf(out, "  Recommended: %s, %s.\n", labels[ranking->recommended - ranking->quants],
                ranking_reason(arena, ranking));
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
