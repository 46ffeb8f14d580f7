// Checkpoints that are already quantized.
#pragma once

#include "convert/containers/tensor_set.h"
#include "core/support/json.h"

// Replaces the tensors of each quantized layer by one that decodes them. Fails, by the scheme's
// name, if the scheme is unknown or any packed tensor would be left. `config` may be NULL.
bool schemes_apply(struct context *context, struct folder *folder, const cJSON *config,
                   struct tensor_set *set);

// Says how many of the tensors a GGUF type holds exactly.
void schemes_note_exact_types(struct context *context, const struct tensor_set *set);
