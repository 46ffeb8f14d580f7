// The figures of what a run wrote, or would write, and its report as JSON.
#pragma once

#include "core/support/json.h"
#include "run/run.h"

// Of one tensor or of several.
struct tally {
    size_t tensors;
    int64_t weights;
    uint64_t bytes;
    // Each tensor counts by its size, whatever the scale of its weights and of their importance.
    double measured_weights;
    double squared_error;
};

struct tally tally_of_tensor(const struct output *output, size_t index);
// Of the tensors of one type; of all, for NULL.
struct tally tally_of_type(const struct output *output, const struct type *type);

double tally_bits_per_weight(const struct tally *tally);
// The root mean square error, as a fraction of the weights' own; NaN if nothing was measured.
double tally_error(const struct tally *tally);

cJSON *outcome_json(struct arena *arena, const struct outcome *outcome);
