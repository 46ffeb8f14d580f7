// Full calibration: the model runs on a long text while it streams, and each matrix is rounded so
// that its outputs on that text stay near the source's.
//
// The text is too long for the matrices to pass by in chunks, as they do in quick calibration. So
// the pass holds one site (sites.h) at a time, and carries every chunk of the text up to it
// (layers/). There it sums the Hessian of the site's input (moments.h), factors that
// (factoring.h), and rounds with error feedback (rounding.h). Given enough text, each output's
// quantized model runs beside the source, and its matrices aim to make up for the errors of those
// before them. Tokens that are held back decide which of these pays (search.h).
//
// The pass writes its matrices itself, and always anew. So a resumed run never joins rows that were
// rounded on different statistics. Those depend on the device's arithmetic, and so do the bytes.
#pragma once

#include "calibrate/text/documents.h"
#include "gguf/writer.h"
#include "quantize/importance_file.h"

#define FULL_TOKENS 131072
#define MOST_FULL_TOKENS (1 << 24)

struct full_request {
    struct calibration_text text;
    bool has_feedback;
    // Optional: the text is cut as llama-imatrix cuts it, into chunks of this size.
    int64_t chunk_tokens;
    bool ignores_special; // words such as <|im_start|> are then plain text
};

struct full;

// Reads no weights. If the model cannot be run, this still succeeds: `*full` is then NULL, and
// `*obstacle` says why.
bool full_open(struct context *context, const struct model *model,
               const struct full_request *request, struct full **full, const char **obstacle);

// Its values are zeros until their sites are measured.
const struct importance_file *full_importance(const struct full *full);

// As in struct workload, for one output.
double full_feedback_products(const struct full *full);

struct full_run {
    struct output *outputs; // laid out; there may be none
    size_t output_count;
    const char *path; // working files go beside it
    const char *device_name;
    struct device *device;
    int threads;
    enum effort effort;
    uint64_t memory; // 0 for the usual amount
};

// Has `writing`, for the run's outputs, calibrate them. Progress goes to `meter`.
bool full_attach(struct context *context, struct full *full, const struct full_run *run,
                 struct meter meter, struct write_options *writing);

// A stream that only measures.
bool full_measure(struct context *context, struct full *full, const struct full_run *run);

struct full_counts {
    uint64_t bytes;
    int64_t tokens;
    int64_t inputs;  // matrices that share their inputs count as one; each expert counts
    int64_t factors; // those of them for which feedback pays
};

// A stream that writes a calibration file at the run's path. It appears whole or not at all.
bool full_record(struct context *context, struct full *full, const struct full_run *run,
                 struct full_counts *counts);

// After the stream: writes an importance file, as llama-imatrix does.
bool full_save(struct context *context, const struct full *full, struct device *device,
               const char *path);
