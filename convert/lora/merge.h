// Applies a LoRA adapter to a checkpoint's tensors.
#pragma once

#include "convert/containers/tensor_set.h"
#include "convert/lora/settings.h"
#include "core/support/json.h"

// Turns each adapted matrix into a low-rank sum, and puts the adapter's whole tensors in place of
// the base's. Every tensor of the adapter is used, or it fails. `config` is the base's, or NULL.
// `new_token_count` is 0 unless the adapter resized the embedding.
bool lora_apply(struct context *context, struct folder *adapter, enum lora_use use,
                const cJSON *config, struct tensor_set *set, int64_t *new_token_count);

// Fails if a model's own tensors include an adapter's.
bool lora_check_none_left(const struct tensor_set *set, struct error *error);
