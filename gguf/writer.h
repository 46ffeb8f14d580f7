// Writes any number of laid-out outputs in one pass over their model. All of the files appear
// under their final names, complete and synced, or none does; an interrupted run is resumed.
#pragma once

#include "core/difference.h"
#include "core/stream/stream.h"
#include "gguf/layout.h"

// Sums over the rows whose error was measured, each term weighted by its column's importance.
struct tensor_error {
    struct difference sums;
    // Without importance. Where one column has nearly all of it, the sums above are about a few
    // weights, whose error is large or small by chance. A sound encoding does well by one of the
    // two.
    struct difference plain_sums;
    double worst_stretch; // the largest such error above the floor, of a few rows together
};

// The smaller of the two relative errors, less what the type cannot help.
double tensor_error_above_floor(const struct tensor_error *error, const struct type *type);

struct output {
    struct layout layout;
    // Set by `gguf_write`, for each of the plan's tensors. Nothing is measured of a copied tensor,
    // nor of rows that an earlier run wrote.
    struct tensor_error *errors;
};

struct write_options {
    struct device *device;
    int threads;
    enum effort effort;
    const struct stages *stages; // optional: they measure the plans' importance on the way
    bool measure_all_rows;       // rather than a sample
    bool copies_unchecked;       // data that keeps its type may hold NaN and infinity
    // Optional: called when all is written, before anything is renamed. May refuse the result.
    bool (*accept)(struct context *context, const struct output *output);
    void (*progress)(void *progress_user, uint64_t done, uint64_t total);
    void *progress_user;
};

// What writing the outputs asks of a device.
struct workload outputs_workload(const struct output *outputs, size_t count, int threads);

// Refuses, before it writes, an output that is one of the model's sources or that does not fit on
// its disk. NaN, infinity and values too large for their type are errors that name the tensor.
bool gguf_write(struct context *context, const struct model *model, struct output *outputs,
                size_t output_count, const struct write_options *options);
