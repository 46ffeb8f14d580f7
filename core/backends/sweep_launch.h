// The shapes of a sweep, and its memory and arguments on a GPU, as C and the GPUs all read them.
#pragma once

#define SWEEP_STRIP 32 // rows
#define SWEEP_PANEL 32 // columns
#define SWEEP_SPAN 256 // columns whose sums a GPU makes at once

// A group of threads has a strip's sums for one panel: each thread has 4 columns of 4 rows.
#define SWEEP_GROUP_THREADS 64

#define GPU_SWEEP_ERRORS (1 << 24)
#define GPU_SWEEP_ROWS 4096
#define GPU_SWEEP_COEFFICIENTS (1 << 22)

// A queue's workspace, in 32-bit words.
#define SWEEP_ERRORS_AT 0              // [spans][strips][SWEEP_SPAN][SWEEP_STRIP]
#define SWEEP_SUMS_AT GPU_SWEEP_ERRORS // [strips][SWEEP_SPAN][SWEEP_STRIP]
// [panels][depth][SWEEP_PANEL], two to a word
#define SWEEP_COEFFICIENTS_AT (SWEEP_SUMS_AT + GPU_SWEEP_ROWS * SWEEP_SPAN)
#define SWEEP_WORDS (SWEEP_COEFFICIENTS_AT + GPU_SWEEP_COEFFICIENTS / 2)

struct sweep_launch {
    int strips; // in the workspace; a launch may leave the last ones out
    int start;  // these two as in `struct sweep_span`
    int depth;
    int first_panel; // of those in the workspace, counted within the span
    int panels;
};
