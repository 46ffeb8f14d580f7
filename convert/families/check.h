// Checks a GGUF model, made by any tool, against the tables that `convert` works from.
#pragma once

#include "core/tensors/model.h"

enum misfit_kind {
    MISFIT_UNKNOWN_ARCHITECTURE, // no table to check against: a notice, and the only call
    MISFIT_MISSING_KEY,
    MISFIT_BAD_KEY, // of the wrong type, or out of range
    MISFIT_MISSING_TENSOR,
    MISFIT_UNKNOWN_TENSOR,
    MISFIT_MISSHAPEN_TENSOR,
};

struct misfit {
    enum misfit_kind kind;
    const char *name;    // of the architecture, key or tensor
    const char *message; // a whole statement, which includes the name
};

// Calls `report` for each misfit. Reads no weights. The strings live as long as the arena.
void family_check(struct context *context, const struct model *model,
                  void (*report)(void *user, const struct misfit *misfit), void *user);
