// Mixtures of experts. A few tokens leave most experts unchosen, so every expert's first matrices
// are multiplied with every token, which costs as much for each weight as a dense model does. The
// model goes on with the results that its routes pick. The rest tell what each expert's last matrix
// would see: the few nodes between are run again, with routes that visit every expert.
#pragma once

#include "calibrate/quick/pass.h"

// Fills the products that met all experts in the stage before this one; with `routes`, only those
// that follow these.
void experts_deliver(const struct schedule *schedule, size_t stage,
                     const struct ggml_tensor *routes);

// For each expert, the mean squares of its inputs if every token chose it. All else is left as it
// was. NULL on failure.
const float *const *expert_priors(struct pass *pass, const struct step *step, struct error *error);
