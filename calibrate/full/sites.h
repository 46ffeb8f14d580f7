// A site is a place in the graph where some matrices meet the same vectors, as a layer's queries,
// keys and values do. Full calibration goes from site to site.
#pragma once

#include "calibrate/layers/cuts.h"
#include "calibrate/quick/statistics.h"

struct site_product {
    struct ggml_tensor *node;
    const struct tensor *weight;
    struct statistic statistic;
};

struct site {
    size_t position; // of its first product
    struct ggml_tensor *input;
    // For stacks of experts, which are multiplied outside the graph, an expert at a time; or NULL.
    struct ggml_tensor *routes;
    struct ggml_tensor *residual; // to which its one product is added; or NULL
    bool is_plain;                // each product is of one whole matrix
    struct site_product *products;
    size_t product_count;

    int64_t layer; // or that of the site before it
    size_t role;   // the number of the first site that plays its part in a layer
    size_t rank;   // among those sites
};

struct sites {
    struct site *items;
    size_t count;
    const struct cuts *cuts;
    struct statistics statistics; // the importance of every product's weight
};

struct sites sites_find(struct arena *arena, const struct model *model, const struct graph *graph);

static inline int64_t site_columns(const struct site *site) {
    return site->input->ne[0];
}

// How many values its weights have.
static inline uint64_t site_values(const struct site *site) {
    uint64_t values = 0;
    for (size_t index = 0; index < site->product_count; index++) {
        values += tensor_count(site->products[index].weight);
    }
    return values;
}
