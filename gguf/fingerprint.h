#pragma once

#include "gguf/journal.h"
#include "gguf/writer.h"

// A hash of all that decides an output's bytes: sources, arrangement, headers, importance, effort.
// Threads, devices and the other outputs of a run do not count.
struct fingerprint output_fingerprint(const struct model *model, const struct layout *layout,
                                      enum effort effort);
