#include "validate/formats/chart.h"

#include <math.h>

#include "validate/formats/formats.h"

#define WIDTH 560
#define HEIGHT 300
#define LEFT 64
#define RIGHT 544
#define TOP 12
#define BOTTOM 256
#define ABOUT_TICKS 6

// Okabe and Ito's palette, which colour-blind readers can tell apart.
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#888888"};

// For a logarithmic axis, `low`, `high` and `step` count powers of ten.
struct axis {
    double low;
    double high;
    double step;
    bool is_log;
    double start; // in pixels
    double end;
};

static struct axis make_axis(double low, double high, bool is_log, double least_step) {
    if (is_log && low > 0 && high > 10 * low) {
        double span = ceil(log10(high)) - floor(log10(low));
        return (struct axis){.low = floor(log10(low)),
                             .high = ceil(log10(high)),
                             .step = ceil(span / ABOUT_TICKS),
                             .is_log = true};
    }
    low = fmin(low, 0);
    double rough = (high > low ? high - low : 1) / ABOUT_TICKS;
    double power = pow(10, floor(log10(rough)));
    double step = fmax(power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2), least_step);
    return (struct axis){.low = low, .high = fmax(ceil(high / step), 1) * step, .step = step};
}

static double place(const struct axis *axis, double value) {
    double along = axis->is_log ? log10(fmax(value, 1e-300)) : value;
    double share = fmin(fmax((along - axis->low) / (axis->high - axis->low), 0), 1);
    return axis->start + share * (axis->end - axis->start);
}

static bool find_axes(const struct chart *chart, struct axis *x, struct axis *y) {
    double most_x = -1;
    double least_y = INFINITY;
    double most_y = 0;
    for (size_t index = 0; index < chart->series_count; index++) {
        const struct series *series = &chart->series[index];
        for (size_t item = 0; item < series->point_count; item++) {
            most_x = fmax(most_x, series->points[item].x);
            least_y = fmin(least_y, series->points[item].y);
            most_y = fmax(most_y, series->points[item].y + series->points[item].y_error);
        }
    }
    *x = make_axis(0, most_x, false, chart->has_whole_x ? 1 : 0);
    *y = make_axis(least_y, most_y, chart->has_log_y, 0);
    x->start = LEFT;
    x->end = RIGHT;
    y->start = BOTTOM;
    y->end = TOP;
    return most_x >= 0 && isfinite(most_y);
}

static void write_ticks(FILE *out, const struct axis *axis, bool is_x) {
    int count = (int)floor((axis->high - axis->low) / axis->step + 1e-6);
    for (int index = 0; index <= count; index++) {
        double tick = axis->low + index * axis->step;
        double value = axis->is_log ? pow(10, tick) : tick;
        double at = place(axis, value);
        if (is_x) {
            fprintf(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%g</text>\n", at,
                    BOTTOM + 18, value);
        } else {
            fprintf(out, "<path class=\"grid\" d=\"M%d %.1fH%d\"/>", LEFT, at, RIGHT);
            fprintf(out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g</text>\n", LEFT - 8,
                    at + 4, value);
        }
    }
}

static void write_series(FILE *out, const struct series *series, const char *name, size_t number,
                         const struct axis *x, const struct axis *y) {
    const char *colour = colours[number % COUNT_OF(colours)];
    const struct point *end = series->points + series->point_count;
    fprintf(out, "<g fill=\"%s\" stroke=\"%s\"%s><polyline fill=\"none\" points=\"", colour, colour,
            number >= COUNT_OF(colours) ? " stroke-dasharray=\"4 3\"" : "");
    for (const struct point *point = series->points; point < end; point++) {
        fprintf(out, "%.1f,%.1f ", place(x, point->x), place(y, point->y));
    }
    fputs("\"/>\n", out);
    for (const struct point *point = series->points; point < end; point++) {
        if (point->y_error > 0) {
            fprintf(out, "<path d=\"M%.1f %.1fV%.1f\"/>", place(x, point->x),
                    place(y, point->y - point->y_error), place(y, point->y + point->y_error));
        }
        fprintf(out,
                "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\"><title>%s: %.4g, %.4g</title></circle>\n",
                place(x, point->x), place(y, point->y), series->point_count == 1 ? 5 : 2, name,
                point->x, point->y);
    }
    fputs("</g>\n", out);
}

void chart_write(FILE *out, struct arena *arena, const struct chart *chart) {
    struct axis x;
    struct axis y;
    if (!find_axes(chart, &x, &y)) {
        return;
    }
    fprintf(out, "<figure id=\"%s\"><figcaption>%s</figcaption>\n", chart->id, chart->title);
    fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH, HEIGHT,
            chart->title);
    write_ticks(out, &x, true);
    write_ticks(out, &y, false);
    fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>\n", (LEFT + RIGHT) / 2,
            HEIGHT - 4, chart->x_label);
    fprintf(out,
            "<text transform=\"translate(12 %d) rotate(-90)\" text-anchor=\"middle\">%s</text>\n",
            (TOP + BOTTOM) / 2, chart->y_label);
    const char *legend = "";
    for (size_t index = 0; index < chart->series_count; index++) {
        const struct series *series = &chart->series[index];
        if (series->point_count > 0) {
            const char *name = markup_escape(arena, series->name);
            write_series(out, series, name, index, &x, &y);
            legend = arena_format(arena, "%s<li><b style=\"color:%s\">%s</b> %s</li>", legend,
                                  colours[index % COUNT_OF(colours)],
                                  index >= COUNT_OF(colours) ? "&#9675;" : "&#9679;", name);
        }
    }
    fprintf(out, "</svg>\n<ul class=\"legend\">%s</ul></figure>\n", legend);
}
