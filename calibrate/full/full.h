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

#include "calibrate/measuring.h"
#include "calibrate/text/documents.h"

#define FULL_TOKENS 131072
#define MOST_FULL_TOKENS (1 << 24)

struct full_request {
    struct calibration_text text;
    bool has_feedback;
    // Optional: the text is cut as llama-imatrix cuts it, into chunks of this size.
    int64_t chunk_tokens;
    bool ignores_special; // words such as <|im_start|> are then plain text
};

// Reads no weights. If the model cannot be run, this still succeeds: `*calibration` is then NULL,
// and `*obstacle` says why.
bool full_open(struct context *context, const struct model *model,
               const struct full_request *request, struct calibration **calibration,
               const char **obstacle);

// A stream that writes a calibration file at the run's path. It appears whole or not at all.
// `calibration` is from `full_open`.
bool full_record(struct context *context, struct calibration *calibration,
                 const struct calibration_run *run, struct calibration_counts *counts);
