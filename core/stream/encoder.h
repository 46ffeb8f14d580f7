// Turns one chunk into the bytes of each of its outputs: checked, encoded and measured.
#pragma once

#include "core/stream/stream.h"
#include "core/tensors/difference.h"

// Sums over the rows whose error was measured, each term weighted by its column's importance.
struct tensor_error {
    struct difference sums;
    // Without importance. Where one column has nearly all of it, the sums above are about a few
    // weights, whose error is large or small by chance. A sound encoding does well by one of the
    // two.
    struct difference plain_sums;
    double worst_stretch;  // the largest such error above the floor, of a few rows together
    float largest;         // magnitude in the source, of all rows; 0 where blocks are copied
    bool has_earlier_rows; // an earlier run wrote some, which had passed `vet`
};

// The smaller of the two relative errors, less what the type cannot help.
double tensor_error_above_floor(const struct tensor_error *error, const struct type *type);

// What the outputs of a chunk share. Set the fields before the gap, and leave the rest zero.
struct chunk_encoder {
    struct worker *worker;
    const struct chunk *chunk;
    enum effort effort;
    bool measures_all_rows;   // rather than a sample
    bool trusts_copies;       // rows that keep their type may hold NaN and infinity
    const void *given_blocks; // optional: the rows are encoded already, and are only checked

    const struct type *float_type; // of `floats`, once they are needed
    const void *floats;
    float largest;
};

// The rows in the tensor's planned type, valid until the next call; NULL on failure. A value that
// is not finite, or too large for the type, is FAULT_INPUT. Adds to `measured`.
const void *chunk_encode(struct chunk_encoder *encoder, const struct planned_tensor *planned,
                         struct tensor_error *measured);

void tensor_error_merge(struct tensor_error *total, struct tensor_error more);

// Whether a weight of that magnitude can only be damage.
bool weight_is_wild(const char *tensor_name, float magnitude);

// Counts what encoding the tensor asks of a device.
void workload_add(struct workload *workload, const struct planned_tensor *tensor);
// The fewest rows that a chunk should hold for that work; or 0.
int64_t workload_least_rows(const struct workload *workload);
