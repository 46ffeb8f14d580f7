// A piece of a replica's graph, from its cut onward, that is run on one chunk after another.
#pragma once

#include "calibrate/layers/replica.h"

struct segment_request {
    size_t end; // the position before which it stops
    // Tensors of the graph that are written before `end`. The segment gives contiguous copies.
    struct ggml_tensor *const *wanted;
    size_t wanted_count;
    // Where the replica is afterwards: its cut, `end`, or a clean cut between those.
    size_t next_cut;
};

struct segment;

// The replica must hold the weights that the segment uses. The segment closes with the arena.
struct segment *segment_open(struct arena *arena, struct replica *replica,
                             const struct segment_request *request, struct error *error);

// If the replica is to move, each chunk must be run just once: its new state replaces its old.
bool segment_run(struct segment *segment, int64_t chunk, struct error *error);

// Where the engine computes, and valid until the next run. Read it with ggml_backend_tensor_get.
struct ggml_tensor *segment_result(const struct segment *segment, size_t index);

// After the last chunk: moves the replica to the next cut. It still holds its weights.
void segment_finish(struct segment *segment);
