// The nodes and initializers of an ONNX file's main graph. Tensors' data is located, not read.
#pragma once

#include "core/support/map.h"
#include "core/tensors/stored.h"

#define ONNX_ITEM_LIMIT ((size_t)1 << 20) // nodes, their inputs and attributes, and initializers
#define ONNX_NAME_LIMIT 1024

struct onnx_attribute {
    const char *name;
    int64_t integer;
};

struct onnx_node {
    const char *name;
    const char *operation;
    const char *output; // the first
    const char **inputs;
    size_t input_count;
    struct onnx_attribute *attributes;
    size_t attribute_count;
};

struct onnx_initializer {
    const char *name;
    int rank;
    int64_t shape[STORED_MAX_RANK];
    int64_t data_type;
    const char *location; // the external file, or NULL
    uint64_t offset;
    uint64_t size; // UINT64_MAX if an external file's is not given; 0 if the data is not raw
};

struct onnx_graph {
    struct onnx_node *nodes;
    size_t node_count;
    struct onnx_initializer *initializers;
    size_t initializer_count;
    struct map initializer_index;
};

bool onnx_graph_read(struct context *context, struct bytes *file, struct onnx_graph *graph);

// "" for an input that is skipped or absent.
const char *onnx_input(const struct onnx_node *node, size_t index);
int64_t onnx_attribute(const struct onnx_node *node, const char *name, int64_t fallback);
