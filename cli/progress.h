// Progress on stderr: a bar on a terminal, and a few lines in a log.
#pragma once

#include "core/support/context.h"

// Start it zeroed.
struct progress {
    char label[256]; // empty between tasks
    char status[96]; // shown in place of the bytes, unless it is empty
    bool is_terminal;
    bool counts_bytes;
    double start; // when `first_done` was reported
    uint64_t first_done;
    double last_shown;
    int last_tenth;
};

// Ends the task that is shown, if any, and begins another unless `label` is NULL. A task whose
// label starts with "Running" runs a model, so its size and rate in bytes would mean nothing.
struct meter progress_begin(struct progress *progress, const char *label);
