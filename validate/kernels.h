// Checks that devices compute the same bits as the CPU, on values chosen to be hard.
#pragma once

#include "core/backends/device.h"

// One type on one device.
struct kernel_result {
    const char *device; // its description
    const struct type *type;
    int cases;           // tasks compared: every effort, with and without importance, and decoding
    int failures;        // how many of them went wrong
    const char *problem; // the first of those, for people; NULL if there was none
    uint64_t hash;       // of all that the device encoded: the same on every machine
};

struct kernel_report {
    struct kernel_result *results; // by device, then by type
    size_t result_count;
    size_t failed_count; // results that have a problem
};

// Compares a device (NULL: each one on this machine) with the CPU's plainest instruction set, for
// one type (NULL: all). A difference, or a device that breaks down, is a result. Returns false
// only if the named device cannot be opened, or when interrupted.
bool validate_kernels(struct context *context, const char *device_name, const struct type *type,
                      struct kernel_report *report);
