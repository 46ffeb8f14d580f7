// One product of matrices with activations: which vectors each matrix meets, and where the results
// go. The matrices may then come a few rows at a time.
#pragma once

#include "calibrate/quick/schedule.h"
#include "core/stream/stream.h"

// The vectors that one matrix meets.
struct vector_group {
    const float **vectors;
    float **results; // for each vector
    int64_t count;
    const float *panels; // once they are packed
};

struct product_groups {
    struct vector_group *items; // by the matrices of the node's first operand
    int64_t count;
    int64_t rows; // of each matrix
    int64_t columns;
};

// As ggml would pair them: by the node's routes, or else by broadcasting. The routes are valid.
struct product_groups groups_of_node(struct arena *arena, const struct ggml_tensor *node);

// Every expert meets every vector, and the results go to `all_results`: [expert][vector][row].
struct product_groups groups_of_all_experts(struct arena *arena, const struct ggml_tensor *node,
                                            float *all_results);

// Fills the node from `all_results`, as its routes now say.
void pick_routed_results(struct ggml_tensor *node, const float *all_results);

// Packs each group's vectors into `panels`, after which the node's input may be overwritten.
void groups_pack(struct product_groups *groups, float *panels);

// Multiplies by rows of the matrices, which are counted through all of them from `first_row`.
void groups_multiply(const struct product_groups *groups, const struct device *device,
                     struct product_task rows, int64_t first_row);

// Products of two activations, such as attention's, are many times quicker here than in the
// portable ggml.
bool is_plain_product(const struct ggml_tensor *node);
bool multiply_activations(struct arena *arena, const struct device *device,
                          const struct ggml_tensor *node, struct scratch *panels,
                          struct error *error);

static inline int32_t *route_at(const struct ggml_tensor *routes, int64_t token, int64_t slot) {
    return (int32_t *)((char *)routes->data + token * routes->nb[1] + slot * routes->nb[0]);
}

static inline float *vector_at(const struct ggml_tensor *tensor, int64_t i1, int64_t i2,
                               int64_t i3) {
    return (float *)((char *)tensor->data + i1 * tensor->nb[1] + i2 * tensor->nb[2] +
                     i3 * tensor->nb[3]);
}
