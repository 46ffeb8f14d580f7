// Turns one matrix of a site into one output's blocks, a batch of rows at a time.
#pragma once

#include "calibrate/full/pass.h"

// A trial (search.h) rounds this many rows, in two ways at once.
#define SEARCH_ROWS 64

// What serves all matrices that meet the same vectors.
struct rounder {
    struct full_pass *pass;
    const struct site *site;
    const struct moments *moments;
    struct factoring *factoring; // NULL if the moments have no Hessian
    int64_t batch_rows;
    void *source; // a batch, as the source has it
    float *values;
    void *blocks;
    struct matrix work; // room for two batches
};

struct rounding {
    struct full_output *output;
    size_t product; // among the site's
    int64_t first_row;
    int64_t rows;
    bool searches;  // for the shrinkage; otherwise the output's level for this role is taken
    float *decoded; // optional: gets the rows as the output has them
};

struct method {
    bool has_feedback; // the rounder's factoring is then made for it
    bool aims;
};

// About what `rounder_new` takes, where the engine computes.
uint64_t rounder_bytes(const struct full_pass *pass, const struct site *site,
                       struct moments_shape shape);
struct rounder *rounder_new(struct arena *arena, struct full_pass *pass, const struct site *site,
                            const struct moments *moments);

// Reads rows of a product's weight, `step` apart, into the rounder's `source` and `values`.
bool rounder_read(const struct rounder *rounder, size_t product, int64_t first_row, int64_t rows,
                  int64_t step, struct error *error);

// Encodes the first rows of `values` into `blocks`, with feedback if `factor` is not NULL.
bool rounder_encode(const struct rounder *rounder, const struct rounding *rounding, int64_t rows,
                    const struct factor *factor, struct error *error);

// Writes the rows, and gives them to the output's replica if that holds the weight.
bool rounder_write(const struct rounder *rounder, const struct rounding *rounding,
                   struct method method, struct error *error);

static inline const struct planned_tensor *planned_of(const struct rounder *rounder,
                                                      const struct rounding *rounding) {
    const struct tensor *weight = rounder->site->products[rounding->product].weight;
    return rounding->output->planned[weight - rounder->pass->model->tensors];
}

// The importance of the rounding's first row, which serves all of its rows.
static inline const float *importance_of(const struct rounder *rounder,
                                         const struct rounding *rounding) {
    const struct planned_tensor *planned = planned_of(rounder, rounding);
    const int64_t *shape = planned->source->shape;
    return planned->importance + rounding->first_row / shape[1] * shape[0];
}
