// The names of a run's outputs. Default names differ where the models do.
#pragma once

#include "run/claims.h"
#include "run/source.h"

struct output_pattern {
    const char *text; // may hold {ftype} and its kin
    enum naming naming;
};

// The name that the user gave, or the default one.
struct output_pattern output_pattern(struct arena *arena, const struct run_options *options,
                                     const struct source *source);

// Fills in the type.
const char *output_name(struct arena *arena, const char *name, const char *type);
