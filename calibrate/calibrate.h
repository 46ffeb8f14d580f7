// Runs a model on a text, and writes what `quantize` can use of that: quantize/calibration.h.
#pragma once

#include "calibrate/predictions.h"
#include "core/backends/device.h"
#include "core/tensors/model.h"

struct calibration_request {
    const struct model *model; // with the text among its sources
    const char *model_path;
    const char *text_name;
    struct text text;
    bool reads_special; // as for runtime_tokenize
    int64_t chunk_tokens;
    int64_t most_chunks;  // 0 for the whole text
    int64_t probe_tokens; // for each tensor's sensitivity; 0 to measure none
    uint64_t memory;      // for Hessians
    const char *path;
    const char *importance_path; // or NULL

    int threads;
    bool uses_gpu;         // to run the model
    struct device *device; // to encode
};

struct calibration_outcome {
    uint64_t bytes;
    int64_t tokens;
    int64_t passes;         // over the text
    int64_t input_count;    // matrices that share their inputs count as one; each expert counts
    int64_t factor_count;   // those of them that have a factor
    int64_t measured_count; // tensors whose sensitivity is known
    double seconds;
};

// The files appear whole or not at all.
bool calibrate(struct context *context, const struct calibration_request *request,
               struct calibration_outcome *outcome);
