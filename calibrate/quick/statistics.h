// Importance: for each matrix, the mean square of each of its inputs.
//
// A mean over a few vectors is mostly noise, and a mixture's experts get few or none. So a matrix
// that met fewer than LEAST_VECTORS has the rest made up from a prior. An expert's prior is what it
// would see if every token chose it; any other matrix's is equal importance for all columns.
#pragma once

#include "calibrate/quick/product.h"
#include "quantize/importance_file.h"

#define LEAST_VECTORS 32

// Of one weight. Several may share it, if they only ever meet the same vectors.
struct statistic {
    const struct tensor *weight;
    float *means;  // [matrices][columns]
    float *counts; // [matrices]: the vectors in each mean
};

struct statistics {
    struct statistic **of_step; // NULL for a step that adds to none
    struct statistic **of_entry;
    struct importance_file importance;
};

void statistics_plan(struct arena *arena, const struct model *model,
                     const struct schedule *schedule, struct statistics *statistics);

// Mean squares of all of the vectors of a group.
void mean_squares(const struct vector_group *group, int64_t columns, float *means);

// Adds the vectors that a step's matrices meet. `priors` has a pointer for each matrix, or is NULL.
// False if a vector is not finite.
bool statistic_add(struct arena *arena, struct statistic *statistic, const struct step *step,
                   const struct product_groups *groups, const float *const *priors);

struct statistic statistic_new(struct arena *arena, const struct tensor *weight);
// `of_entry` must have room.
void statistics_add_entry(struct arena *arena, struct statistics *statistics,
                          const struct tensor *weight, struct statistic *statistic);

// One matrix's means and count, from the sums of the squares of `seen` vectors and a prior, which
// may be NULL. False if they are not finite.
bool means_of_sums(const double *sums, double seen, const float *prior, int64_t columns,
                   float *means, float *count);

// Reports that the weight's input is not finite. Always returns false.
bool fail_activation(const struct tensor *weight, struct error *error);
