// The memory and arguments of a sweep on a GPU, as C, CUDA and GLSL all read them.
#pragma once

// A group of threads rounds one panel of 8 rows: a thread has one column of 4 rows.
#define SWEEP_PANEL 32
#define SWEEP_QUADS 2
#define SWEEP_GROUP_ROWS (4 * SWEEP_QUADS)

#define GPU_SWEEP_VALUES (1 << 22)
#define GPU_SWEEP_SHARE_WORDS (1 << 21)

// A queue's workspace, in 32-bit words. Errors lie as [rows / 4][columns][4].
#define SWEEP_ERRORS_AT 0
#define SWEEP_VALUES_AT GPU_SWEEP_VALUES
#define SWEEP_GRIDS_AT (SWEEP_VALUES_AT + GPU_SWEEP_VALUES)
#define SWEEP_ORDER_AT (SWEEP_GRIDS_AT + GPU_SWEEP_VALUES / 8)
#define SWEEP_SHARES_AT (SWEEP_ORDER_AT + (1 << 16))
#define SWEEP_WORDS (SWEEP_SHARES_AT + GPU_SWEEP_SHARE_WORDS)

struct sweep_launch {
    int columns;
    int group_values; // these three as in `struct levels`
    int lowest;
    int highest;
    int first_panel; // of those in the workspace
    int panel;
};
