// The text that quick calibration runs a model on.
#pragma once

#include "calibrate/runtime/sample.h"
#include "calibrate/text/documents.h"
#include "core/tensors/model.h"

// `*name` is what a file records of it.
bool choose_sample(struct context *context, const struct model *model,
                   const struct calibration_text *options, struct sample *sample,
                   const char **name);
