// A GPU's part in a sweep: the product of the errors outside a span with their coefficients. Each
// back end defines, before this file, `quad` (four floats: x, y, z, w), multiply_add, and word_at
// and quad_at, which reach into the workspace.
#pragma once

#include "core/kernels/lanes.h"

#define STRIP_QUADS (SWEEP_STRIP / 4)
#define SPAN_QUADS (SWEEP_SPAN * STRIP_QUADS)
#define PANEL_WORDS (SWEEP_PANEL / 2)

OPERATION quad add_products(quad sums, quad errors, float coefficient) {
    sums.x = multiply_add(errors.x, coefficient, sums.x);
    sums.y = multiply_add(errors.y, coefficient, sums.y);
    sums.z = multiply_add(errors.z, coefficient, sums.z);
    sums.w = multiply_add(errors.w, coefficient, sums.w);
    return sums;
}

OPERATION void sweep_panel(workspace memory, sweep_launch launch, int group, int thread) {
    int strip = group / launch.panels;
    int panel = group % launch.panels;
    int row_quad = thread % STRIP_QUADS;
    int column = thread / STRIP_QUADS * 4;
    quad a;
    a.x = a.y = a.z = a.w = 0.0F;
    quad b = a;
    quad c = a;
    quad d = a;
    ROLLED
    for (int first = 0; first < launch.depth; first += SWEEP_PANEL) {
        if (first >= launch.start && first < launch.start + SWEEP_SPAN) {
            continue;
        }
        int errors_at = SWEEP_ERRORS_AT / 4 +
                        (first / SWEEP_SPAN * launch.strips + strip) * SPAN_QUADS +
                        first % SWEEP_SPAN * STRIP_QUADS + row_quad;
        int words_at =
            SWEEP_COEFFICIENTS_AT + (panel * launch.depth + first) * PANEL_WORDS + column / 2;
        UNROLL
        for (int j = 0; j < SWEEP_PANEL; j++) {
            quad errors = quad_at(memory, errors_at + j * STRIP_QUADS);
            int left = word_at(memory, words_at + j * PANEL_WORDS);
            int right = word_at(memory, words_at + j * PANEL_WORDS + 1);
            a = add_products(a, errors, from_bits(left << 16));
            b = add_products(b, errors, from_bits(left & ~0xFFFF));
            c = add_products(c, errors, from_bits(right << 16));
            d = add_products(d, errors, from_bits(right & ~0xFFFF));
        }
    }
    int sums_at = SWEEP_SUMS_AT / 4 + strip * SPAN_QUADS +
                  ((launch.first_panel + panel) * SWEEP_PANEL + column) * STRIP_QUADS + row_quad;
    quad_at(memory, sums_at) = a;
    quad_at(memory, sums_at + STRIP_QUADS) = b;
    quad_at(memory, sums_at + 2 * STRIP_QUADS) = c;
    quad_at(memory, sums_at + 3 * STRIP_QUADS) = d;
}
