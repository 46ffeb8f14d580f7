#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "validate/formats/chart.h"
#include "validate/formats/formats.h"

#define MOST_LAYERS 4096

static const char head[] =
    "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<title>Ingot validation report</title>\n<style>\n"
    ":root{color-scheme:light dark;--good:#1a7f37;--bad:#cf222e;--warn:#9a6700}\n"
    "@media(prefers-color-scheme:dark){:root{--good:#3fb950;--bad:#ff7b72;--warn:#d29922}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:1160px;margin:auto;padding:1em 1.5em}\n"
    "h2,li{overflow-wrap:anywhere}h2{font-size:1.15em;margin-top:1.8em}\n"
    ".scroll{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.3em .8em;text-align:right;border-bottom:1px solid #8884;white-space:nowrap}\n"
    "th:first-child,td:first-child{text-align:left;padding-left:0}\n"
    ".passed{color:var(--good)}.failed,.error{color:var(--bad)}.warning{color:var(--warn)}\n"
    ".charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,460px),1fr));"
    "gap:1.5em;margin-top:2em}\n"
    "figure{margin:0}figcaption{font-weight:600}summary{cursor:pointer}\n"
    "svg text{fill:currentColor;font-size:12px}.grid{stroke:#8884}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:0 1.2em;list-style:none;padding:0;margin:0;"
    "font-size:.85em}\n</style></head><body>\n";

static const char *verdict(bool passed) {
    return passed ? "<b class=\"passed\">passed</b>" : "<b class=\"failed\">failed</b>";
}

// The file's own name, unless another file has it too.
static const char *short_name(const struct report *reports, size_t count, size_t own) {
    const char *name = basename(reports[own].name);
    for (size_t index = 0; index < count; index++) {
        if (index != own && equals(basename(reports[index].name), name)) {
            return reports[own].name;
        }
    }
    return name;
}

static void write_overview_row(FILE *out, const struct report *report) {
    fprintf(out, "<td>%s</td>", verdict(report_passed(report)));
    if (report->model == NULL) {
        return;
    }
    fprintf(out, "<td>%s</td><td>%.2f</td><td>%.3g%%</td><td>", size_text(report->bytes).text,
            report_bits_per_weight(report), 100 * report_checked_share(report));
    if (report_overall_error(report) >= 0) {
        fprintf(out, "%.3g", report_overall_error(report));
    }
    fputs("</td>", out);
    const struct behaviour *behaviour = report->behaviour;
    if (behaviour != NULL) {
        fprintf(out, "<td>%.4f &plusmn; %.4f</td><td>%.3f</td><td>%.1f%% &plusmn; %.1f</td>",
                behaviour->mean_divergence.value, behaviour->mean_divergence.error,
                behaviour->divergence_p99, 100 * behaviour->top_agreement.value,
                100 * behaviour->top_agreement.error);
        fprintf(out, "<td>%.2f &plusmn; %.2f</td>", behaviour->perplexity.value,
                behaviour->perplexity.error);
    }
}

static void write_overview(FILE *out, const struct report *reports, size_t count,
                           bool has_behaviour) {
    fprintf(
        out,
        "<div class=\"scroll\"><table id=\"overview\"><tr><th>File</th><th>Result</th>"
        "<th>Size</th><th>Bits a weight</th><th>Weights read</th><th>Relative error</th>%s</tr>\n",
        has_behaviour ? "<th>Mean KL divergence</th><th>99% KL</th><th>Same top token</th>"
                        "<th>Perplexity</th>"
                      : "");
    for (size_t index = 0; index < count; index++) {
        fprintf(out, "<tr><td><a href=\"#file-%zu\">%s</a></td>", index,
                markup_escape(reports->arena, short_name(reports, count, index)));
        write_overview_row(out, &reports[index]);
        fputs("</tr>\n", out);
    }
    fputs("</table></div>\n", out);
}

// Each layer's mean over its weights: of the error as a root mean square, or of the bits.
static void add_layers(struct series *series, const struct report *report, bool of_error) {
    struct layer {
        double sum;
        double weights;
    } *layers = arena_new(report->arena, struct layer, MOST_LAYERS);
    for (size_t index = 0; index < report->model->tensor_count; index++) {
        const struct tensor *tensor = &report->model->tensors[index];
        const char *block = strstr(tensor->name, "blk.");
        unsigned long layer =
            block == NULL ? MOST_LAYERS : strtoul(block + strlen("blk."), NULL, 10);
        const struct tensor_figures *figures = &report->tensors[index];
        if (layer < MOST_LAYERS && (!of_error || figures->is_compared)) {
            double value =
                of_error ? figures->error * figures->error : type_bits_per_value(tensor->type);
            layers[layer].sum += value * (double)tensor_count(tensor);
            layers[layer].weights += (double)tensor_count(tensor);
        }
    }
    for (int layer = 0; layer < MOST_LAYERS; layer++) {
        if (layers[layer].weights > 0) {
            double mean = layers[layer].sum / layers[layer].weights;
            *arena_push(report->arena, series->points, series->point_count) =
                (struct point){.x = layer, .y = of_error ? sqrt(mean) : mean};
        }
    }
}

// Only the divergence ranks files. Calibration raises the weights' error to make a model better.
static void add_quality(struct series *series, const struct report *report) {
    const struct estimate *divergence = &report->behaviour->mean_divergence;
    *arena_push(report->arena, series->points, series->point_count) =
        (struct point){(double)report->bytes / (1 << 20), divergence->value, divergence->error};
}

static void write_charts(FILE *out, const struct report *reports, size_t count) {
    struct chart charts[] = {
        {"error-by-layer", "Error by layer", "Layer", "Relative error", .has_whole_x = true,
         .has_log_y = true},
        {"bits-by-layer", "Bits by layer", "Layer", "Bits a weight", .has_whole_x = true},
        {"size-and-quality", "Size against quality (lower is better)", "File size (MiB)",
         "Mean KL divergence", .has_log_y = true},
    };
    struct series *series = arena_new(reports->arena, struct series, COUNT_OF(charts) * count);
    for (size_t index = 0; index < COUNT_OF(charts) * count; index++) {
        series[index].name = short_name(reports, count, index % count);
    }
    for (size_t index = 0; index < count; index++) {
        if (reports[index].tensors != NULL) {
            add_layers(&series[index], &reports[index], true);
            add_layers(&series[count + index], &reports[index], false);
        }
        if (reports[index].behaviour != NULL && count > 1) {
            add_quality(&series[2 * count + index], &reports[index]);
        }
    }
    fputs("<div class=\"charts\">\n", out);
    for (size_t index = 0; index < COUNT_OF(charts); index++) {
        charts[index].series = &series[index * count];
        charts[index].series_count = count;
        chart_write(out, reports->arena, &charts[index]);
    }
    fputs("</div>\n", out);
}

static void write_tensors(FILE *out, const struct report *report) {
    fprintf(
        out,
        "<details><summary>%zu tensors</summary><div class=\"scroll\"><table><tr><th>Tensor</th>"
        "<th>Shape</th><th>Type</th><th>Error</th><th>Limit</th></tr>\n",
        report->model->tensor_count);
    for (size_t index = 0; index < report->model->tensor_count; index++) {
        const struct tensor *tensor = &report->model->tensors[index];
        fprintf(out, "<tr><td>%s</td><td>%s</td><td>%s</td>",
                markup_escape(report->arena, tensor->name),
                tensor_shape_text(report->arena, tensor), tensor->type->name);
        if (report->tensors[index].is_compared) {
            fprintf(out, "<td>%.3g</td><td>%.3g</td>", report->tensors[index].error,
                    report->tensors[index].limit);
        }
        fputs("</tr>\n", out);
    }
    fputs("</table></div></details>\n", out);
}

static void write_file(FILE *out, const struct report *report, size_t number) {
    fprintf(out, "<section id=\"file-%zu\"><h2>%s: %s</h2>\n<ul>\n", number,
            markup_escape(report->arena, report->name), verdict(report_passed(report)));
    for (size_t index = 0; index < report->finding_count; index++) {
        const struct finding *finding = &report->findings[index];
        const char *severity = severity_name(finding->severity);
        fprintf(out, "<li><b class=\"%s\">%s</b> %s <code>%s</code></li>\n", severity, severity,
                markup_escape(report->arena, finding->message), finding->code);
    }
    fputs("</ul>\n", out);
    if (report->tensors != NULL) {
        write_tensors(out, report);
    }
    fputs("</section>\n", out);
}

void reports_write_html(FILE *out, const struct report *reports, size_t count) {
    bool has_behaviour = false;
    for (size_t index = 0; index < count; index++) {
        has_behaviour = has_behaviour || reports[index].behaviour != NULL;
    }
    fprintf(out, "%s<h1>Validation %s</h1>\n", head, verdict(reports_passed(reports, count)));
    if (reports->source_name != NULL) {
        fprintf(out, "<p>Against %s</p>\n", markup_escape(reports->arena, reports->source_name));
    }
    write_overview(out, reports, count, has_behaviour);
    if (count > 1 && reports->source_name != NULL) {
        fputs(
            "<p>The relative error finds damage, and does not rank files: calibration raises it to "
            "make a model better. The KL divergence, which <code>--kld</code> measures, "
            "does.</p>\n",
            out);
    }
    write_charts(out, reports, count);
    for (size_t index = 0; index < count; index++) {
        write_file(out, &reports[index], index);
    }
    fputs("</body></html>\n", out);
}
