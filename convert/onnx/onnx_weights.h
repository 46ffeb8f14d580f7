// The weights of an ONNX graph as stored tensors.
#pragma once

#include "convert/containers/tensor_set.h"

// Adds the weights of the folder's file `name`. A matrix is named for its node, so that
// "/model/layers.0/mlp/up_proj/MatMul" gives "model.layers.0.mlp.up_proj.weight", and its rows are
// the outputs. Other tensors keep their names.
bool onnx_weights_read(struct context *context, struct folder *folder, const char *name,
                       struct tensor_set *set);
