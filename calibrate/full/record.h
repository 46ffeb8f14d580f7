// Keeps what a pass measures as a calibration file (quantize/calibration.h), in place of rounding.
#pragma once

#include "calibrate/full/pass.h"
#include "calibrate/measuring.h"

struct record;

// Opens the file, lays it out and claims its space. The pass has its sites. The file is removed
// with the context's arena, unless it is finished.
struct record *record_begin(struct context *context, const struct full_pass *pass,
                            const char *path);

// An output that is never written. Its trials choose each factor's shrinkage.
const struct plan *record_trial_plan(struct arena *arena, const struct full_pass *pass);

// Writes the factor of a site, or of one of its experts. Without `factor`, it is one of zeros.
bool record_factor(struct record *record, const struct site *site, int64_t matrix,
                   const struct factor *factor, struct error *error);

// Writes the importance and the header, and gives the file its name.
bool record_finish(struct context *context, struct record *record,
                   struct calibration_counts *counts);
