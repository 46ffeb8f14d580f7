// The behaviour check: runs a file and its source through libllama on one text, and scores it as
// llama-perplexity does.
#pragma once

#include "calibrate/predictions.h"
#include "validate/report.h"

struct behaviour_options {
    int64_t chunk_tokens;
    int64_t most_chunks;
    double most_divergence; // 0 for no limit
    double least_agreement;
    int threads;
    bool uses_gpu;
};

// What the source predicts. Any number of files may then be checked.
struct reference *behaviour_of_source(struct context *context, const char *path, struct bytes *text,
                                      const struct behaviour_options *options, struct meter meter);

// Returns false only if the check itself could not be made.
bool check_behaviour(struct context *context, struct report *report, const char *path,
                     struct reference *reference, const struct behaviour_options *options,
                     struct meter meter);
