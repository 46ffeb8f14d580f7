// The functions that every family's expressions can call.
#pragma once

#include "convert/families/engine/expression.h"

extern const struct function value_functions[];
extern const struct function step_functions[];
extern const struct function reading_functions[];

// Checks the arguments against the signature, then calls.
struct datum function_call(struct scope *scope, const struct function *function,
                           const struct arguments *arguments);
