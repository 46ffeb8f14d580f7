// Which family a config belongs to.
#pragma once

#include "convert/families/engine/scope.h"

// Sets the scope's `rules` and `section`, from its `root` and `options`.
bool choose_family(struct scope *scope);
