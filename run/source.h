// Opens a run's source as a model: a GGUF file, a checkpoint, or an adapter over its base.
#pragma once

#include "run/options.h"

struct source {
    struct model model;
    struct folder *folder; // NULL for a GGUF file
};

// Reads headers and small files only.
bool source_open(struct context *context, const struct run_options *options, struct source *source);
