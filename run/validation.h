// One run of `validate` over files: opening them and their source, and running each check.
#pragma once

#include "core/support/options.h"
#include "validate/behaviour.h"
#include "validate/checks.h"

struct validation_options {
    struct string_list files;
    const char *device;
    int threads;
    // Optional: called as each file's report is ready.
    void (*on_report)(void *user, const struct report *report);
    void *user;
    // Optional, for a caller that has them open: in place of `against`, and of `kld`.
    const struct model *source;
    struct bytes *kld_text;

    // Filled by the three tables.
    const char *against;
    const char *lora;
    const char *tokenizer;
    bool sample;
    double sample_fraction;
    struct error_limits limits;
    const char *kld; // a text
    struct behaviour_options behaviour;
    bool strict;
    struct string_list ignored;
    const char *junit;
    const char *html;
};

extern const struct option check_option_table[];
extern const struct option limit_option_table[];
extern const struct option report_option_table[];

struct validation_outcome {
    struct report *reports; // without local folders; NULL unless every file could be checked
    size_t count;           // a split set has one, however many of its files were named
};

// Checks each file, and saves the reports that are asked for. Fails if a file does. Earlier reports
// of those names are removed first, so that none outlives a run that fails.
bool run_validation(struct context *context, const struct validation_options *options,
                    struct validation_outcome *outcome);
