// Runs a function in a child process. llama.cpp trusts its input: on an odd model or template it
// may abort, throw, or never return, and none of that may reach a program that calls our library.
// All that the function allocates or changes ends with the child.
#pragma once

#include <stdio.h>

#include "core/support/text.h"

struct isolated {
    // Writes its result to `out`. The context is the child's copy, without a listener.
    bool (*work)(struct context *context, const void *user, FILE *out);
    const void *user;
    int most_seconds;    // of processor time
    uint64_t most_bytes; // of new memory; 0 for no limit
};

// `*result` is aligned to 16 bytes. A crash or a passed limit is FAULT_INPUT, since it would happen
// again; `*has_crashed` tells it from an error that `work` returned.
bool run_isolated(struct context *context, const struct isolated *isolated, struct text *result,
                  bool *has_crashed);
