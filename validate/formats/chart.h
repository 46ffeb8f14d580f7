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
};

struct chart {
    const char *id;
    const char *title;
    const char *x_label;
    const char *y_label;
    bool has_whole_x; // its ticks are integers
    bool has_log_y;   // unless a value is zero
    struct series *series;
    size_t series_count;
};

// Writes a <figure>, or nothing if there is no point. Its classes are styled by the page.
void chart_write(FILE *out, struct arena *arena, const struct chart *chart);
