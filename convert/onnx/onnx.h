// ONNX exports of language models, under the names and shapes that transformers gives the weights.
//
// A matrix takes its name from its node, such as /model/layers.0/mlp/up_proj/MatMul, which is how
// ONNX Runtime's model builder names them. Data may be inline, or in files inside the folder.
#pragma once

#include "convert/containers/tensor_set.h"
#include "core/support/json.h"

// Whether there is an ONNX file in the folder or in its subfolder onnx/.
bool onnx_exists(const struct folder *folder);

bool onnx_read(struct context *context, struct folder *folder, const cJSON *config,
               struct tensor_set *set);
