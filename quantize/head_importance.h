// Importance for the output head without any text. The head's input is the final norm's output:
// values of about unit size, times the norm's weight, plus its bias. So weight^2 + bias^2 stands in
// for the mean square that calibration would measure.
#pragma once

#include "core/tensors/model.h"

// The matrix that yields the logits: the embeddings, if they are tied. NULL if there is none.
const struct tensor *head_of(const struct model *model);

// Leaves `*importance` alone if the model has no final norm that fits.
bool head_importance(struct context *context, const struct model *model, const struct tensor *head,
                     const float **importance);
