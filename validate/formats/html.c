// Reports as one page, with charts, that loads nothing.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/support/numbers.h"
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
    "body{font:15px/1.5 system-ui,sans-serif;max-width:1160px;margin:auto;padding:.6em 1.5em}\n"
    "h1{font-size:1.4em;margin:0}p{margin:.3em 0;overflow-wrap:anywhere}\n"
    "h2,li{overflow-wrap:anywhere}h2{font-size:1.15em;margin-top:1.8em}\n"
    ".scroll{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.15em .6em;text-align:right;border-bottom:1px solid #8884;white-space:nowrap}\n"
    "th:first-child,td:first-child{text-align:left;padding-left:.3em}\n"
    "#overview{width:100%;font-size:14px}#overview .advice{text-align:left}\n"
    ".recommended{background:#8882;font-weight:600}\n"
    ".passed{color:var(--good)}.failed,.error{color:var(--bad)}.warning{color:var(--warn)}\n"
    ".charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,460px),1fr));"
    "gap:1.5em;margin:.8em 0}\n"
    "figure{margin:0}figcaption{font-weight:600}summary{cursor:pointer}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:0 1.2em;list-style:none;padding:0;margin:0;"
    "font-size:.85em}\n</style></head><body>\n";

static const char *verdict(bool passed) {
    return passed ? "<b class=\"passed\">passed</b>" : "<b class=\"failed\">failed</b>";
}

static void write_behaviour_cells(FILE *out, const struct behaviour *behaviour) {
    if (behaviour == NULL) {
        fputs("<td colspan=\"4\"></td>", out);
        return;
    }
    fprintf(out, "<td>%.4f &plusmn; %.4f</td><td>%.3f</td><td>%.1f%%</td><td>%.2f</td>",
            behaviour->mean_divergence.value, behaviour->mean_divergence.error,
            behaviour->divergence_p99, 100 * behaviour->top_agreement.value,
            behaviour->perplexity.value);
}

static void write_overview_row(FILE *out, struct arena *arena, const struct ranking *ranking,
                               size_t index) {
    const struct quant *quant = &ranking->quants[index];
    const struct report *report = quant->report;
    fprintf(out, "<tr%s><td><a href=\"#file-%zu\">%s</a></td><td>%s</td>",
            quant == ranking->recommended ? " class=\"recommended\"" : "", index,
            markup_escape(arena, quant->label), verdict(report_passed(report)));
    if (report->model != NULL) {
        double error = report_overall_error(report);
        fprintf(out, "<td>%s</td><td>%.2f</td><td>%s</td>", size_text(report->bytes).text,
                report_bits_per_weight(report),
                error >= 0 ? arena_format(arena, "%.3g", error) : "");
    }
    if (report->model != NULL && ranking_has_behaviour(ranking)) {
        write_behaviour_cells(out, report->behaviour);
        fprintf(out, "<td class=\"advice\">%s</td>", markup_escape(arena, quant->advice));
    }
    fputs("</tr>\n", out);
}

static void write_overview(FILE *out, struct arena *arena, const struct ranking *ranking) {
    fprintf(out,
            "<div class=\"scroll\"><table id=\"overview\"><tr><th>File</th><th>Result</th>"
            "<th>Size</th><th>Bits</th><th>Error</th>%s</tr>\n",
            ranking_has_behaviour(ranking)
                ? "<th>KL divergence</th><th>99% KL</th><th>Top token</th><th>Perplexity</th>"
                  "<th class=\"advice\">Advice</th>"
                : "");
    for (size_t index = 0; index < ranking->count; index++) {
        write_overview_row(out, arena, ranking, index);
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

// A series for each quant, so that it has one colour in every chart.
static struct chart with_series(struct arena *arena, const struct ranking *ranking,
                                struct chart chart) {
    chart.series = arena_new(arena, struct series, ranking->count);
    chart.series_count = ranking->count;
    for (size_t index = 0; index < ranking->count; index++) {
        chart.series[index].name = ranking->quants[index].label;
        chart.series[index].stands_out = &ranking->quants[index] == ranking->recommended;
    }
    return chart;
}

// Only the divergence ranks files. Calibration raises the weights' error to make a model better.
static struct chart quality_chart(struct arena *arena, const struct ranking *ranking) {
    bool is_large = ranking->quants[ranking->count - 1].bytes >= 2048 * (uint64_t)MEBIBYTE;
    double unit = is_large ? 1024.0 * MEBIBYTE : MEBIBYTE;
    struct chart chart =
        with_series(arena, ranking,
                    (struct chart){"size-and-quality", "Size against quality",
                                   is_large ? "File size (GiB)" : "File size (MiB)",
                                   "Mean KL divergence (lower is better)", .has_log_y = true,
                                   .is_scatter = true});
    for (size_t index = 0; index < ranking->count; index++) {
        const struct quant *quant = &ranking->quants[index];
        struct series *series = &chart.series[index];
        if (quant_behaviour(quant) != NULL) {
            struct estimate divergence = quant_behaviour(quant)->mean_divergence;
            *arena_push(arena, series->points, series->point_count) =
                (struct point){(double)quant->bytes / unit, divergence.value, divergence.error};
        }
    }
    return chart;
}

void ranking_write_svg(FILE *out, struct arena *arena, const struct ranking *ranking) {
    struct chart chart = quality_chart(arena, ranking);
    chart_write_file(out, arena, &chart);
}

static void write_charts(FILE *out, struct arena *arena, const struct ranking *ranking) {
    struct chart quality = quality_chart(arena, ranking);
    struct chart errors =
        with_series(arena, ranking,
                    (struct chart){"error-by-layer", "Error by layer", "Layer", "Relative error",
                                   .has_whole_x = true, .has_log_y = true});
    struct chart bits = with_series(arena, ranking,
                                    (struct chart){"bits-by-layer", "Bits by layer", "Layer",
                                                   "Bits a weight", .has_whole_x = true});
    for (size_t index = 0; index < ranking->count; index++) {
        const struct report *report = ranking->quants[index].report;
        if (report->tensors != NULL) {
            add_layers(&errors.series[index], report, true);
            add_layers(&bits.series[index], report, false);
        }
    }
    fputs("<div class=\"charts\">\n", out);
    if (ranking->count > 1) {
        chart_write_figure(out, arena, &quality);
    }
    chart_write_figure(out, arena, &errors);
    chart_write_figure(out, arena, &bits);
    fputs("</div>\n", out);
}

static void write_tensors(FILE *out, const struct report *report) {
    fprintf(out,
            "<details><summary>%zu tensors; %.3g%% of their weights were read</summary>"
            "<div class=\"scroll\"><table><tr><th>Tensor</th>"
            "<th>Shape</th><th>Type</th><th>Error</th><th>Limit</th></tr>\n",
            report->model->tensor_count, 100 * report_checked_fraction(report));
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

void ranking_write_html(FILE *out, struct arena *arena, const struct ranking *ranking) {
    const char *source = ranking->quants->report->source_name;
    bool passed = true;
    for (size_t index = 0; index < ranking->count; index++) {
        passed = passed && report_passed(ranking->quants[index].report);
    }
    fprintf(out, "%s<h1>Validation %s</h1>\n<p>", head, verdict(passed));
    if (source != NULL) {
        fprintf(out, "Against %s. ", markup_escape(arena, source));
    }
    if (ranking->recommended != NULL && ranking->count > 1) {
        fprintf(out, "Recommended: <b id=\"recommended\">%s</b>, %s.",
                markup_escape(arena, ranking->recommended->path), ranking_reason(arena, ranking));
    }
    fputs("</p>\n", out);
    write_overview(out, arena, ranking);
    write_charts(out, arena, ranking);
    if (ranking->count > 1 && source != NULL) {
        fputs("<p>The weights' relative error finds damage, and does not rank files: calibration "
              "raises it to make a model better. The KL divergence, which <code>--kld</code> "
              "measures, does. &ldquo;Top token&rdquo; is how often the likeliest token is the "
              "source's.</p>\n",
              out);
    }
    for (size_t index = 0; index < ranking->count; index++) {
        write_file(out, ranking->quants[index].report, index);
    }
    fputs("</body></html>\n", out);
}
