// An output that is laid out, and the options with which gguf/writer.h writes it.
#pragma once

#include "core/stream/encoder.h"
#include "gguf/layout.h"

struct output {
    struct layout layout;
    // Set by `gguf_write`, for each of the plan's tensors. Nothing is measured of a copied tensor,
    // nor of rows that an earlier run wrote.
    struct tensor_error *errors;
    struct audit *audit; // belongs to `vet` and `accept`
};

// What `vet` makes of some rows.
enum vetting {
    ROWS_SOUND,
    // They may add up to a refusal. So they are not journaled, and a resumed run sees them again.
    ROWS_IN_DOUBT,
    ROWS_REFUSED, // with an error
};

struct row_writer;

struct write_options {
    struct device *device;
    int threads;
    enum effort effort;
    const struct stages *stages; // optional: they measure the plans' importance on the way
    // Optional, by the model's tensors: those that the stages write themselves. `*row_writer` is
    // set for that before the stream starts.
    const bool *is_put;
    struct row_writer **row_writer;
    bool measure_all_rows; // rather than a sample; a resumed run then keeps only whole tensors
    // The output is the model's files in another form. So it is no more readable than they are, and
    // may hold NaN and infinity.
    bool is_copy;
    // Optional: called on many threads with the source's rows, once the plan's tensor `index` has
    // them.
    enum vetting (*vet)(const struct output *output, size_t index, const struct chunk *chunk,
                        const struct tensor_error *measured, struct error *error);
    const char *vetting_terms; // if not the usual ones; rows that passed on others are done again
    // Optional: called when all is written, before anything is renamed. May refuse the result.
    bool (*accept)(struct context *context, const struct output *output);
    void (*progress)(void *progress_user, uint64_t done, uint64_t total);
    void *progress_user;
};
