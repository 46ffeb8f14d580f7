// One run of `calibrate`. Without a text it is quick calibration alone, and writes an importance
// file. With one it is full calibration, and writes a calibration file.
#pragma once

#include "calibrate/full/full.h"
#include "core/support/json.h"
#include "run/conversion_options.h"

struct calibrator_options {
    const char *source;
    const char *output;
    const char *device;
    int threads;
    struct conversion_options conversion;

    // Filled by the table; 0 for a default.
    const char *text;
    const char *save_imatrix;
    int64_t chunks;
    int64_t chunk_tokens;
    bool parse_special;
    uint64_t memory;
};

struct calibration_outcome {
    struct calibration_counts counts;
    double seconds;
};

extern const struct option calibrator_option_table[];

bool run_calibrator(struct context *context, const struct calibrator_options *options,
                    struct calibration_outcome *outcome);

cJSON *calibration_json(struct arena *arena, const char *path,
                        const struct calibration_outcome *outcome);
