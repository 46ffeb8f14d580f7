#include "validate/formats/chart.h"

#include <math.h>
#include <string.h>

#include "validate/formats/formats.h"

#define WIDTH 560
#define HEIGHT 300
#define LEFT 64
#define RIGHT 544
#define TOP 12
#define BOTTOM 256
#define ABOUT_TICKS 6
#define FONT_SIZE 12
#define LETTER_WIDTH 9 // more than most letters have, even bold capitals
#define POINT_RADIUS 5
#define LABEL_GAP 9 // from the centre of its point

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
    if (is_log) {
        double span = ceil(log10(high)) - floor(log10(low));
        return (struct axis){.low = floor(log10(low)),
                             .high = ceil(log10(high)),
                             .step = ceil(span / ABOUT_TICKS),
                             .is_log = true};
    }
    low = low < high ? low : 0;
    double rough = (high > low ? high - low : 1) / ABOUT_TICKS;
    double power = pow(10, floor(log10(rough)));
    double step = fmax(power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2), least_step);
    return (struct axis){
        .low = floor(low / step) * step, .high = fmax(ceil(high / step), 1) * step, .step = step};
}

static double place(const struct axis *axis, double value) {
    double along = axis->is_log ? log10(fmax(value, 1e-300)) : value;
    double fraction = fmin(fmax((along - axis->low) / (axis->high - axis->low), 0), 1);
    return axis->start + fraction * (axis->end - axis->start);
}

static bool find_axes(const struct chart *chart, struct axis *x, struct axis *y) {
    double least_x = INFINITY;
    double most_x = -1;
    double least_y = INFINITY; // above zero
    double most_y = 0;
    for (size_t index = 0; index < chart->series_count; index++) {
        const struct series *series = &chart->series[index];
        for (size_t item = 0; item < series->point_count; item++) {
            const struct point *point = &series->points[item];
            least_x = fmin(least_x, point->x);
            most_x = fmax(most_x, point->x);
            least_y = point->y > 0 ? fmin(least_y, point->y) : least_y;
            most_y = fmax(most_y, point->y + point->y_error);
        }
    }
    bool is_log = chart->has_log_y && most_y > 10 * least_y;
    *x = make_axis(chart->is_scatter ? least_x : 0, most_x, false, chart->has_whole_x ? 1 : 0);
    *y = make_axis(is_log ? least_y : 0, most_y, is_log, 0);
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
            fprintf(out, "<path stroke=\"#888\" opacity=\".3\" d=\"M%d %.1fH%d\"/>", LEFT, at,
                    RIGHT);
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
                place(x, point->x), place(y, point->y), series->point_count == 1 ? POINT_RADIUS : 2,
                name, point->x, point->y);
    }
    fputs("</g>\n", out);
}

struct box {
    double left;
    double top;
    double right;
    double bottom;
};

static bool is_free(struct box box, const struct box *taken, size_t count) {
    for (const struct box *other = taken; other < taken + count; other++) {
        if (box.left < other->right && other->left < box.right && box.top < other->bottom &&
            other->top < box.bottom) {
            return false;
        }
    }
    return box.left >= LEFT && box.right <= WIDTH && box.top >= 0 && box.bottom <= BOTTOM;
}

// Tries the point's right and left, level with it and then ever further above and below.
static struct box place_label(double x, double y, double width, const struct box *taken,
                              size_t count) {
    const int height = FONT_SIZE + 3;
    for (int attempt = 0; attempt < 8 * (BOTTOM / height); attempt++) {
        double left = attempt % 2 == 0 ? x + LABEL_GAP : x - LABEL_GAP - width;
        int half_lines = (attempt + 2) / 4 * (attempt / 2 % 2 == 1 ? -1 : 1);
        double top = y + (half_lines - 1) * height / 2.0;
        struct box box = {left, top, left + width, top + height};
        if (is_free(box, taken, count)) {
            return box;
        }
    }
    return (struct box){LEFT, y - height, LEFT + width, y};
}

// No label covers a point or another label, while there is room.
static void write_labels(FILE *out, struct arena *arena, const struct chart *chart,
                         const struct axis *x_axis, const struct axis *y_axis) {
    struct box *taken = NULL;
    size_t count = 0;
    const struct series *end = chart->series + chart->series_count;
    for (const struct series *series = chart->series; series < end; series++) {
        if (series->point_count > 0) {
            double x = place(x_axis, series->points->x);
            double y = place(y_axis, series->points->y);
            *arena_push(arena, taken, count) = (struct box){x - POINT_RADIUS, y - POINT_RADIUS,
                                                            x + POINT_RADIUS, y + POINT_RADIUS};
        }
    }
    for (const struct series *series = chart->series; series < end; series++) {
        if (series->point_count == 0) {
            continue;
        }
        double x = place(x_axis, series->points->x);
        double y = place(y_axis, series->points->y);
        const char *name =
            arena_format(arena, "%s%s", series->name, series->points->y == 0 ? " (exact)" : "");
        struct box box = place_label(x, y, LETTER_WIDTH * (double)strlen(name), taken, count);
        *arena_push(arena, taken, count) = box;
        bool is_right = box.left > x;
        double edge = is_right ? box.left : box.right;
        fprintf(out, "<path stroke=\"#888\" d=\"M%.1f %.1fL%.1f %.1f\"/>", x, y, edge,
                (box.top + box.bottom) / 2);
        fprintf(out, "<text class=\"label\" x=\"%.1f\" y=\"%.1f\"%s%s>%s</text>\n", edge,
                box.top + FONT_SIZE, is_right ? "" : " text-anchor=\"end\"",
                series->stands_out ? " font-weight=\"bold\"" : "", markup_escape(arena, name));
    }
}

// What lies inside the <svg>.
static void write_drawing(FILE *out, struct arena *arena, const struct chart *chart,
                          const struct axis *x, const struct axis *y) {
    fprintf(out, "<g fill=\"currentColor\" font-size=\"%d\">\n", FONT_SIZE);
    write_ticks(out, x, true);
    write_ticks(out, y, false);
    fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>\n", (LEFT + RIGHT) / 2,
            HEIGHT - 4, chart->x_label);
    fprintf(out,
            "<text transform=\"translate(12 %d) rotate(-90)\" text-anchor=\"middle\">%s</text>\n",
            (TOP + BOTTOM) / 2, chart->y_label);
    if (chart->is_scatter) {
        write_labels(out, arena, chart, x, y);
    }
    for (size_t index = 0; index < chart->series_count; index++) {
        const struct series *series = &chart->series[index];
        if (series->point_count > 0) {
            write_series(out, series, markup_escape(arena, series->name), index, x, y);
        }
    }
    fputs("</g>\n", out);
}

static void write_legend(FILE *out, struct arena *arena, const struct chart *chart) {
    fputs("<ul class=\"legend\">", out);
    for (size_t index = 0; index < chart->series_count; index++) {
        if (chart->series[index].point_count > 0) {
            fprintf(out, "<li><b style=\"color:%s\">%s</b> %s</li>",
                    colours[index % COUNT_OF(colours)],
                    index >= COUNT_OF(colours) ? "&#9675;" : "&#9679;",
                    markup_escape(arena, chart->series[index].name));
        }
    }
    fputs("</ul>", out);
}

void chart_write_figure(FILE *out, struct arena *arena, const struct chart *chart) {
    struct axis x;
    struct axis y;
    if (!find_axes(chart, &x, &y)) {
        return;
    }
    fprintf(out, "<figure id=\"%s\"><figcaption>%s</figcaption>\n", chart->id, chart->title);
    fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH, HEIGHT,
            chart->title);
    write_drawing(out, arena, chart, &x, &y);
    fputs("</svg>\n", out);
    if (!chart->is_scatter) {
        write_legend(out, arena, chart);
    }
    fputs("</figure>\n", out);
}

void chart_write_file(FILE *out, struct arena *arena, const struct chart *chart) {
    struct axis x;
    struct axis y;
    find_axes(chart, &x, &y);
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" color=\"black\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            WIDTH * 5 / 4, HEIGHT * 5 / 4, WIDTH, HEIGHT);
    write_drawing(out, arena, chart, &x, &y);
    fputs("</svg>\n", out);
}
