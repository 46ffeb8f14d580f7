// The behaviour check: runs a file and its source on one text, a layer at a time, and scores it as
// llama-perplexity does.
#pragma once

#include "calibrate/layers/forward.h"
#include "validate/report.h"

#define LEAST_KLD_CONTEXT 16
#define MOST_KLD_CONTEXT 32768

struct behaviour_options {
    int64_t chunk_tokens;   // 0 for 512
    int64_t most_chunks;    // 0 for 16
    double most_divergence; // 0 for no limit
    double least_agreement;
    struct forward_options machine; // but for its path, which is under $TMPDIR
};

// Reads no weights. If the model cannot be measured on the text, it says why, as FAULT_INPUT.
struct forward *behaviour_describe(struct context *context, const struct model *model,
                                   struct bytes *text, const struct behaviour_options *options);

// A source, and what it predicts once it has been run.
struct reference;

// Reads no weights either.
struct reference *reference_open(struct context *context, const struct model *source,
                                 struct bytes *text, const struct behaviour_options *options);

// Lets a stream that reads `model` anyway run the source too. NULL unless `model` is the source,
// and that has yet to run.
const struct stages *reference_stages(struct reference *reference, const struct model *model);

// Runs the source first, if no stream has. Returns false only if the check itself could not be
// made.
bool check_behaviour(struct context *context, struct report *report, struct reference *reference);
