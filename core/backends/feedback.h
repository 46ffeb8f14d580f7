// Error feedback for a task whose blocks hold their scales: the sweep, and the way to it and back.
#pragma once

#include "core/backends/gpu.h"

// One thread's means. Start it zeroed, and free `memory` at the end.
struct feeder {
    const struct instruction_set *set;
    struct gpu *gpu; // NULL to sweep on the CPU
    struct gpu_queue **gpu_queue;
    void *memory;
    size_t memory_size;
};

// The most rows that `feed_back` takes.
int64_t feeder_most_rows(const struct feeder *feeder, int64_t columns);

// Changes the blocks only if it succeeds.
bool feed_back(struct feeder *feeder, const struct encode_task *task, const struct factor *factor,
               struct error *error);
