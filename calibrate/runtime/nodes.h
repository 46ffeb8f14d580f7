// Questions about one of a ggml graph's tensors.
#pragma once

#include <ggml.h>

static inline bool is_graph_input(const struct ggml_tensor *tensor) {
    return (tensor->flags & GGML_TENSOR_FLAG_INPUT) != 0;
}

// The tensor whose memory a view shares.
static inline struct ggml_tensor *base_of(struct ggml_tensor *tensor) {
    return tensor->view_src != NULL ? tensor->view_src : tensor;
}

// Which expert each of a token's slots goes to, or NULL if the product has no experts.
static inline struct ggml_tensor *routes_of(const struct ggml_tensor *product) {
    return product->op == GGML_OP_MUL_MAT_ID ? product->src[2] : NULL;
}
