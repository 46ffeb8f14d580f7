// What the operators between two values mean.
#pragma once

#include "convert/families/engine/scope.h"

struct binary_operator {
    const char *spelling;
    int precedence; // from 1; a higher one binds more tightly
};

// The operator that `text` starts with, or NULL.
const struct binary_operator *operator_at(const char *text);

// Whether the left side alone is the answer, so that the right one must not be evaluated.
bool operator_is_settled(const struct binary_operator *binary, struct datum left);

struct datum operator_apply(struct scope *scope, const struct binary_operator *binary,
                            struct datum left, struct datum right);
