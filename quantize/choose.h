// Completes a draft as the plan of one recipe, by choosing each tensor's type.
#pragma once

#include "quantize/draft.h"
#include "quantize/recipes.h"

// Refuses to requantize unless that is allowed, and to use a type that needs importance without.
// The plan is named for the recipe; that of AUTO, for the recipe that it comes to.
bool choose_types(struct context *context, const struct draft *draft, const struct recipe *recipe,
                  struct plan *plan);

// Whether a tensor of the draft's plan may be quantized, and the user has not named its type.
bool is_left_to_recipe(struct context *context, const struct draft *draft, size_t index);
