// Progress on stderr: a bar with rate and time left on a terminal, a few plain lines in a log.
#pragma once

#include "cli/program.h"

struct progress;

struct progress *progress_start(const struct program *program, const char *label);
// Fits the `progress` callbacks of the stream and the writer, with `progress` as their user.
void progress_update(void *progress, uint64_t done_bytes, uint64_t total_bytes);
// Clears the bar. Returns the seconds since the start.
double progress_finish(struct progress *progress);
