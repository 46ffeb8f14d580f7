// Applies a PEFT LoRA adapter to a checkpoint's tensors.
#pragma once

#include "convert/containers/tensor_set.h"
#include "core/support/json.h"

#define LORA_RANK_LIMIT 8192

enum lora_use {
    LORA_MERGE,
    // The sums will be taken apart again, so nothing else may change.
    LORA_SEPARATE,
};

// Turns each adapted matrix into a low-rank sum, and puts the adapter's whole tensors in place of
// the base's. Every tensor of the adapter is used, or it fails. `config` is the base's, or NULL.
bool lora_apply(struct context *context, struct folder *adapter, enum lora_use use,
                const cJSON *config, struct tensor_set *set);

// Fails if a model's own tensors include an adapter's.
bool lora_check_none_left(const struct tensor_set *set, struct error *error);
