// ONNX exports of language models, under the names and shapes that transformers gives the weights.
#pragma once

#include "convert/containers/tensor_set.h"
#include "core/support/json.h"

// Whether there is an ONNX file in the folder or in its subfolder onnx/.
bool onnx_exists(const struct folder *folder);

bool onnx_read(struct context *context, struct folder *folder, const cJSON *config,
               struct tensor_set *set);
