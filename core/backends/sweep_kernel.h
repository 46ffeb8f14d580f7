// One GPU thread's part in one panel of a sweep. CUDA and GLSL define, before this file, `quad`
// (four floats: x, y, z, w), SHARED, wait_for_group, multiply_add, and word_at and quad_at, which
// reach into the workspace.
#pragma once

#include "core/kernels/feedback.h"

// Each column's errors, for the later columns of the panel.
#ifndef passed_errors // OpenCL declares them in its entry point
SHARED quad passed_errors[SWEEP_QUADS][SWEEP_PANEL];
#endif

// `first_word` holds the share of error 0; two columns share a word.
OPERATION float share_at(workspace memory, int first_word, int column, int j) {
    int pair = word_at(memory, first_word + j * (SWEEP_PANEL / 2));
    return from_bits((pair << (16 - 16 * (column & 1))) & ~0xFFFF);
}

OPERATION quad add_products(quad fed, quad errors, float share) {
    fed.x = multiply_add(errors.x, share, fed.x);
    fed.y = multiply_add(errors.y, share, fed.y);
    fed.z = multiply_add(errors.z, share, fed.z);
    fed.w = multiply_add(errors.w, share, fed.w);
    return fed;
}

STRUCT(cell) {
    int at;
    float value;
    grid on;
};

OPERATION cell cell_at(workspace memory, sweep_launch launch, int row, int column) {
    int index = row * launch.columns + column;
    int grid_at = SWEEP_GRIDS_AT + 2 * (index / launch.group_values);
    cell found;
    found.at = SWEEP_VALUES_AT + index;
    found.value = flushed(from_bits(word_at(memory, found.at)));
    found.on =
        make_grid(from_bits(word_at(memory, grid_at)), from_bits(word_at(memory, grid_at + 1)));
    return found;
}

// Leaves the code in place of the value, and returns the error.
OPERATION float round_cell(workspace memory, sweep_launch launch, cell place, float fed) {
    rounding rounded =
        round_with_feedback(place.on, launch.lowest, launch.highest, place.value, fed);
    word_at(memory, place.at) = bits_of(rounded.code);
    return rounded.error;
}

OPERATION void sweep_panel(workspace memory, sweep_launch launch, int group, int thread) {
    int k = thread % SWEEP_PANEL;
    int own_quad = thread / SWEEP_PANEL;
    int first_row = group * SWEEP_GROUP_ROWS + 4 * own_quad;
    int errors_at = SWEEP_ERRORS_AT / 4 + first_row / 4 * launch.columns;
    int start = launch.panel * SWEEP_PANEL;
    int squares = launch.panel * (launch.panel + 1) - launch.first_panel * (launch.first_panel + 1);
    int shares_at = SWEEP_SHARES_AT + squares * (SWEEP_PANEL * SWEEP_PANEL / 4) + k / 2;

    quad fed;
    fed.x = fed.y = fed.z = fed.w = 0.0F;
    ROLLED
    for (int first = 0; first < start; first += SWEEP_PANEL) {
        UNROLL
        for (int j = 0; j < SWEEP_PANEL; j++) {
            fed = add_products(fed, quad_at(memory, errors_at + first + j),
                               share_at(memory, shares_at, k, first + j));
        }
    }
    int column = word_at(memory, SWEEP_ORDER_AT + start + k);
    cell x = cell_at(memory, launch, first_row, column);
    cell y = cell_at(memory, launch, first_row + 1, column);
    cell z = cell_at(memory, launch, first_row + 2, column);
    cell w = cell_at(memory, launch, first_row + 3, column);
    ROLLED
    for (int j = 0; j < SWEEP_PANEL; j++) {
        float share = share_at(memory, shares_at, k, start + j);
        if (j == k) {
            quad errors;
            errors.x = round_cell(memory, launch, x, fed.x);
            errors.y = round_cell(memory, launch, y, fed.y);
            errors.z = round_cell(memory, launch, z, fed.z);
            errors.w = round_cell(memory, launch, w, fed.w);
            passed_errors[own_quad][j] = errors;
            quad_at(memory, errors_at + start + j) = errors;
        }
        wait_for_group();
        fed = add_products(fed, passed_errors[own_quad][j], share);
    }
}
