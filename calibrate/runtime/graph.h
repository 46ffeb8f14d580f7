// The computation that llama.cpp would carry out on some tokens, described from a model's header
// alone: no weight is read, and nothing is computed.
#pragma once

#include <ggml.h>

#include "calibrate/runtime/sample.h"
#include "gguf/layout.h"

// The tensors come in the order of computing, and point only at one another. A leaf is one of:
//   a weight        has the name of one of the model's tensors, no flag GGML_TENSOR_FLAG_INPUT,
//                   no data, and the type F32 unless it holds integers
//   an input        has its data: tokens, positions, masks
//   zeros           has no data: an empty cache
struct graph {
    struct ggml_tensor *tensors;
    size_t count;
    const int32_t *tokens;
    int64_t token_count;
};

// Lays the model out as the graph sees it.
bool graph_lay_out(struct context *context, const struct model *model, struct layout *layout);

// FAULT_INPUT means that llama.cpp cannot run the model, and says why.
bool graph_describe(struct context *context, const struct layout *layout,
                    const struct sample *sample, struct graph *graph);
