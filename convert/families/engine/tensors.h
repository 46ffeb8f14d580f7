// A family's tensors.
#pragma once

#include "convert/families/engine/scope.h"

// Adds to the model every tensor that the rules can make, and a problem for each that they cannot.
void tensors_add(struct scope *scope, struct model *model);
