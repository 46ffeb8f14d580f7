// One run of `validate` over files: opening them and their source, and running each check.
#pragma once

#include "run/validation_options.h"

struct validation_outcome {
    struct report *reports; // without local folders; NULL unless every file could be checked
    size_t count;           // a split set has one, however many of its files were named
};

// Checks each file, and saves the reports that are asked for. Fails if a file does. Earlier reports
// of those names are removed first, so that none outlives a run that fails.
bool run_validation(struct context *context, const struct validation_options *options,
                    struct validation_outcome *outcome);
