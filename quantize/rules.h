// Which type each recipe gives each tensor. The choices are llama-quantize's, so that a name such
// as Q4_K_M means the same mixture and the same size from either program.
#pragma once

#include "quantize/conditions.h"
#include "quantize/recipes.h"

struct rule {
    enum role role;      // ROLE_END for any
    uint64_t recipes;    // a bit for each recipe_id
    unsigned conditions; // all must hold
    enum type_id type;
};

// The first rule that applies, or NULL if the tensor takes the recipe's base type.
const struct rule *rule_for(const struct recipe *recipe, enum role role, unsigned conditions);

// `wanted` if rows of `columns` values are whole blocks of it; otherwise the next type that fits.
const struct type *type_that_fits(const struct type *wanted, int64_t columns);

// Whether a matrix of this type is useless without importance.
bool type_needs_importance(const struct recipe *recipe, const struct type *type);
