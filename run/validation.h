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

    // Filled by the three tables.
    const char *against;
    const char *lora;
    const char *tokenizer;
    bool sample;
    double sample_share;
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

// Checks each file, and saves the reports that are asked for. Fails if a file does. `*reports` is
// set, to one for each file, if all of them could be checked.
bool run_validation(struct context *context, const struct validation_options *options,
                    const struct report **reports);
