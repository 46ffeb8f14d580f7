// Stages let a model run while it streams. A stage begins once all that the stage before it
// observes has been seen, and no chunk is handed out before its stage has begun. Reading runs ahead
// of that, and consuming may lag behind, so threads seldom wait for a stage.
#pragma once

#include "core/stream/stream.h"

// Rows that a stage is shown.
struct observation {
    const struct tensor *tensor;
    int64_t first_row;
    int64_t rows;
    size_t stage;
    const void *subject;
};

struct stages {
    size_t count;
    const struct observation *observations;
    size_t observation_count;
    // By the model's tensors: the stage from which each may be consumed. A tensor that this stage
    // observes whole is read once for both.
    const size_t *stage_of_tensor;

    void *user;
    // Called first. Returns the stage to begin with: all before it were done by an earlier run.
    size_t (*resume)(void *user);
    // Called for each stage in turn, on any one thread.
    bool (*begin)(void *user, size_t stage, struct error *error);
    // Called on many threads. An error gains the tensor's name.
    bool (*observe)(const void *subject, struct worker *worker, const struct chunk *chunk);

    // For whoever runs the stream. Whether the model itself is to blame for a failure.
    bool (*has_failed)(const void *user);
    // Removes what was saved for resuming; or keeps it, and names it in the error.
    void (*end)(void *user, bool will_resume, struct error *error);
};

// `begin` is called by one of the stream's OpenMP threads, where a parallel loop would get no more.
// This calls `work` on a thread of its own, which may start `threads`.
bool stage_run_alone(bool (*work)(void *user, size_t stage, struct error *error), void *user,
                     size_t stage, int threads, struct error *error);
