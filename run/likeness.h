// Whether a file that is about to be replaced holds the model of a plan. Each function returns
// false only if something cannot be read.
#pragma once

#include "core/tensors/model.h"

// By its architecture, its shapes and the first values of some tensors, in whatever type.
bool is_same_model(struct context *context, const struct model *file, const struct plan *plan,
                   bool *is_same);

// Also if it has the plan's type and the model's name, as when the source has been trained further.
// Never if its file name says that it has its type, and the plan has another.
bool is_earlier_result(struct context *context, const struct model *file, const struct plan *plan,
                       bool *is_result);
