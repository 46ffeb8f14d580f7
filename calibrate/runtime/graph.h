// The computation that llama.cpp would carry out on some tokens, described from a model's header
// alone: no weight is read, and nothing is computed.
#pragma once

#include "calibrate/runtime/nodes.h"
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
    const int32_t *tokens; // of all chunks
    int64_t token_count;   // of one
    int64_t chunk_count;

    // The tensors' data is the first chunk's. Only the leaves with GGML_TENSOR_FLAG_INPUT differ.
    const uint64_t *places;
    size_t *input_numbers; // by the tensors
    size_t input_count;
};

// The data of a leaf that is no weight, in one chunk; NULL for zeros.
const void *graph_leaf_data(const struct graph *graph, const struct ggml_tensor *leaf,
                            int64_t chunk);

// Lays the model out as the graph sees it.
bool graph_lay_out(struct context *context, const struct model *model, struct layout *layout);

// FAULT_INPUT means that llama.cpp cannot run the model, and says why.
bool graph_describe(struct context *context, const struct layout *layout,
                    const struct sample *sample, struct graph *graph);
