// What a run wrote, or would write.
#pragma once

#include "gguf/writer.h"

struct outcome {
    const struct model *model;
    const char *pinned_source; // its name on the Hub, at the commit that was read; or NULL
    struct output *outputs;    // without `errors` in a dry run
    size_t output_count;
    bool is_dry_run;
    const char *device; // NULL in a dry run
    double seconds;
};
