// A run's options, checked and in the library's terms.
#pragma once

#include "calibrate/full/full.h"
#include "calibrate/quick/quick.h"
#include "gguf/writer.h"
#include "quantize/choose.h"
#include "run/targets.h"
#include "validate/output.h"

struct settings {
    // The outputs: those of the named types, then those of the size targets.
    size_t recipe_count;
    const struct recipe **recipes; // NULL for a target
    struct size_target *targets;
    size_t target_count;
    int64_t fit_tokens;
    bool is_conversion;
    const char *types_path; // for --save-tensor-types; or NULL
    bool calibrates;        // in the stream, where an output gains by it
    bool is_full;           // --calibrate full; `calibrates` is set too
    bool has_default_depth; // --calibrate was not given
    uint64_t memory;        // the bytes that full calibration may take; or 0
    struct calibration_text text;
    const char *importance_path; // for --save-imatrix; or NULL
    struct bytes *imatrix;       // the file of --imatrix; or NULL
    struct quantize_request request;
    struct layout_options layout;
    enum effort effort;
    struct audit_options audit;
    struct bytes **inputs; // the files that flags name; like the model's, never overwritten
    size_t input_count;
};

// Also reads the files that the options name. It needs no model, so a slip is reported before a
// source is opened.
struct settings *settings_make(struct context *context, const struct run_options *options);

// The settings with the defaults that depend on the model.
const struct settings *settings_for_model(struct context *context, const struct settings *settings,
                                          const struct model *model);
