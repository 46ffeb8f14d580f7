// What a user asks of `validate`. The program and the library fill it through the same tables.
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
