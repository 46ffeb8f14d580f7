// Cuts a model's graph into the stream's stages.
//
// A product of a weight matrix with activations is not computed by ggml, which would need the whole
// matrix at once. A stage sets the product up, the stream shows it the matrix a chunk at a time,
// and the result is there when the next stage begins. Every other node runs on ggml when its stage
// begins, and the small weights that it needs are loaded during the stage before.
//
//   stage 5   begin: attention's softmax, ...     stream: attn_output, ffn_norm
//   stage 6   begin: add, norm                    stream: ffn_gate, ffn_up
//   stage 7   begin: SwiGLU                       stream: ffn_down, the next attn_norm
//
// Nodes keep the graph's order, since caches are written in place. The one exception is a product,
// which joins the stage of an earlier product with the same input. Nodes that lead to no measured
// input are left out, the logits among them.
#pragma once

#include "calibrate/quick/memory.h"
#include "calibrate/runtime/graph.h"

struct step {
    struct ggml_tensor *node;
    size_t stage;

    // For a product with weights; NULL for any other node.
    const struct tensor *weight;
    int64_t first_row; // of the weight's rows that the product takes
    bool is_measured;
    bool is_multiplied; // a later node needs its result
    // A product with experts that is the first for its routes: each expert meets every vector.
    bool meets_all_experts;
    struct buffer *panels;      // the packed vectors, if it is multiplied
    struct buffer *all_results; // [expert][vector][row], if it is multiplied and meets all experts
};

// Rows of a weight that ggml needs as they are.
struct load {
    const struct tensor *weight;
    int64_t first_row;
    int64_t rows;
    size_t stage;
    struct buffer *buffer;
    size_t offset; // in the buffer
};

struct schedule {
    size_t stage_count;
    struct step *steps; // by stage
    size_t step_count;
    size_t *first_step; // of each stage, and one past the last
    struct load *loads;
    size_t load_count;
    struct buffer **buffers; // by their first stages
    size_t buffer_count;
};

// Also gives each of the graph's tensors its memory. FAULT_INPUT if the graph cannot be cut.
bool schedule_make(struct context *context, const struct model *model, struct graph *graph,
                   struct schedule *schedule);
