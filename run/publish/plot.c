#include <math.h>

#include "run/publish/pages.h"

enum {
    WIDTH = 720,
    HEIGHT = 400,
    LEFT = 80,
    RIGHT = 640,
    TOP = 20,
    BOTTOM = 340,
    SIZE_STEPS = 4,
    LINE_HEIGHT = 14,
};

// A logarithmic axis has no zero, which is the reference's own divergence.
#define LEAST_DIVERGENCE 1e-5

struct axes {
    double least_bytes;
    double most_bytes;
    int least_power;
    int most_power;
};

static double power_of(const struct edition *edition) {
    return log10(fmax(edition->behaviour->mean_divergence.value, LEAST_DIVERGENCE));
}

static double x_of(struct axes axes, double bytes) {
    return LEFT +
           (RIGHT - LEFT) * (bytes - axes.least_bytes) / (axes.most_bytes - axes.least_bytes);
}

static double y_of(struct axes axes, double power) {
    return BOTTOM -
           (BOTTOM - TOP) * (power - axes.least_power) / (axes.most_power - axes.least_power);
}

static struct axes axes_for(const struct edition *editions, size_t count) {
    double least = INFINITY;
    double most = -INFINITY;
    for (size_t index = 0; index < count; index++) {
        least = fmin(least, power_of(&editions[index]));
        most = fmax(most, power_of(&editions[index]));
    }
    return (struct axes){0.95 * (double)editions[0].bytes, 1.05 * (double)editions[count - 1].bytes,
                         (int)floor(least), (int)floor(most) + 1};
}

static void write_axes(FILE *out, struct axes axes) {
    for (int power = axes.least_power; power <= axes.most_power; power++) {
        double y = y_of(axes, power);
        fprintf(out, "<path d='M%d %.1fH%d' stroke='#ddd'/>\n", LEFT, y, RIGHT);
        fprintf(out, "<text x='%d' y='%.1f' text-anchor='end'>%g</text>\n", LEFT - 8, y + 4,
                pow(10, power));
    }
    for (int step = 0; step <= SIZE_STEPS; step++) {
        double bytes = axes.least_bytes + (axes.most_bytes - axes.least_bytes) * step / SIZE_STEPS;
        fprintf(out, "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>\n", x_of(axes, bytes),
                BOTTOM + 20, size_text((uint64_t)bytes).text);
    }
    fprintf(out,
            "<text x='%d' y='%d' text-anchor='middle'>File size</text>\n"
            "<text transform='translate(18 %d) rotate(-90)' text-anchor='middle'>"
            "KL divergence (lower is better)</text>\n",
            (LEFT + RIGHT) / 2, BOTTOM + 46, (TOP + BOTTOM) / 2);
}

void plot_write(FILE *out, const struct publication *publication) {
    struct axes axes = axes_for(publication->editions, publication->edition_count);
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='13'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            WIDTH, HEIGHT, WIDTH, HEIGHT);
    write_axes(out, axes);
    double label_y = -INFINITY;
    for (size_t index = 0; index < publication->edition_count; index++) {
        const struct edition *edition = &publication->editions[index];
        double x = x_of(axes, (double)edition->bytes);
        double y = y_of(axes, power_of(edition));
        // A label keeps clear of the one before it.
        label_y = fabs(y - label_y) < LINE_HEIGHT ? label_y + LINE_HEIGHT : y;
        fprintf(out, "<circle cx='%.1f' cy='%.1f' r='5' fill='%s'/>\n", x, y,
                edition == publication->recommended ? "#d55e00" : "#0072b2");
        fprintf(out, "<text x='%.1f' y='%.1f'>%s</text>\n", x + 9, label_y - 3, edition->type);
    }
    fputs("</svg>\n", out);
}
