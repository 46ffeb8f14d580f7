// One run of `validate` over files: opening them and their source, and running each check.
#pragma once

#include "cli/program.h"
#include "validate/behaviour.h"
#include "validate/checks.h"

struct validation_options {
    const char *against;
    bool sample;
    double sample_share;
    struct error_limits limits;
    const char *kld; // a text
    struct behaviour_options behaviour;
    bool strict;
    struct string_list ignored;
};

struct validation {
    struct program *program;
    struct validation_options options;
    struct device *device;
    struct model source;         // if it is a GGUF file
    struct folder *checkpoint;   // if it is not
    struct reference *reference; // for --kld
    struct bytes **inputs;       // every file that has been opened
    size_t input_count;
};

// `program` and `options` are set. Checks the options, and opens the device and the source.
bool validation_start(struct validation *validation);

// A file that is damaged gives a report. False means that the check itself could not be made.
bool validation_check(struct validation *validation, const char *name, struct report *report);
