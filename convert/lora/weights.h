// An adapter's tensors, under one spelling whichever library saved them: MODULE and then one of
//
//     .lora_A.weight [rank, inputs]      .lora_B.weight [outputs, rank]     .lora_B.bias
//     .lora_embedding_A [rank, tokens]   .lora_embedding_B [width, rank]
//     .lora_magnitude_vector             DoRA's length of each output
//     .trainable_tokens_delta            new rows for some tokens
//     .weight or .bias                   a whole tensor, perhaps under PEFT's .base_layer,
//                                        .modules_to_save or .original_module
#pragma once

#include "convert/containers/tensor_set.h"

#define LORA_A ".lora_A.weight"
#define LORA_B ".lora_B.weight"
#define LORA_MAGNITUDE ".lora_magnitude_vector"
#define LORA_TOKENS ".trainable_tokens_delta"

bool lora_weights_read(struct context *context, struct folder *adapter, struct tensor_set *set);
