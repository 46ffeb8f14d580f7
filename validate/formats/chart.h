// Line and scatter charts as inline SVG.
#pragma once

#include <stdio.h>

#include "core/support/arena.h"

struct point {
    double x;
    double y;
    double y_error; // drawn as a bar
};

struct series {
    const char *name; // any text
    struct point *points;
    size_t point_count;
    bool stands_out;
};

struct chart {
    const char *id;
    const char *title;
    const char *x_label;
    const char *y_label;
    bool has_whole_x; // its ticks are integers
    bool has_log_y;   // if the values span a factor of ten; a zero then lies on the lower edge
    bool is_scatter;  // each series is one point, which is labelled with its name
    struct series *series;
    size_t series_count;
};

// Writes a <figure>, or nothing if there is no point. The page styles its legend.
void chart_write_figure(FILE *out, struct arena *arena, const struct chart *chart);

// Writes an SVG file, black on white. The chart has a point.
void chart_write_file(FILE *out, struct arena *arena, const struct chart *chart);
