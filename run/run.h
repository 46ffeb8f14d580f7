// One run, from a source's name to finished files: check the options, open the source, plan and lay
// out each output, then write them all in one pass. `convert`, `quantize` and the library call it.
#pragma once

#include "gguf/writer.h"
#include "run/options.h"

struct outcome {
    const struct model *model;
    const char *pinned_source; // its name on the Hub, at the commit that was read; or NULL
    struct output *outputs;    // without `errors` in a dry run
    size_t output_count;
    bool is_dry_run;
    const char *device; // NULL in a dry run
    double seconds;
};

bool run_write(struct context *context, const struct run_options *options, struct outcome *outcome);
