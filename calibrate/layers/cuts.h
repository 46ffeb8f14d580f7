// Where a model's graph can be cut, and what must cross each cut.
//
// A model that does not fit in memory is run a piece at a time, each piece on all chunks of the
// text. A position is an index into the graph's tensors, and a cut at it lies just before that
// tensor. The state of a cut is what is written before it and read after it, for every chunk. That
// is least, one residual stream, between two layers. What follows from the inputs alone, such as a
// mask or a token's embedding, is no state: it is made again wherever it is needed.
#pragma once

#include "calibrate/runtime/graph.h"

#define NO_POSITION SIZE_MAX

// Of one of the graph's tensors. The members after the first are of those that are no views.
struct life {
    bool is_run; // it is a node that leads to the model's result
    const struct tensor *weight;
    struct lookup *lookup;
    bool is_constant;
    size_t first_write; // NO_POSITION if there is none
    size_t last_write;
    size_t last_read;
};

// Rows of a table that are chosen by an input, as a token's embedding is. Only those are held.
struct lookup {
    struct ggml_tensor *node;
    const struct tensor *table;
    int32_t *rows; // rising
    size_t row_count;
};

// Of one of the model's tensors, apart from lookups.
struct weight_use {
    size_t first; // NO_POSITION if the graph never needs it whole
    size_t last;
    bool needs_floats; // it is not only multiplied, so it must be held in F32
};

struct cuts {
    const struct model *model;
    const struct graph *graph;
    struct life *lives;         // by the graph's tensors
    struct weight_use *weights; // by the model's tensors
    struct lookup **lookups;
    size_t lookup_count;
    uint64_t *state_bytes; // of one chunk, by position
    bool *is_clean;        // by position: none of its state is written again later
    size_t result;         // the position of the logits, or of the embeddings
};

// `graph` must be of this model, or of one with the same names and shapes. `supplied_at` is NULL,
// or has a position for each node that the caller computes and stores itself, at that position, and
// 0 for any other.
struct cuts *cuts_find(struct arena *arena, const struct model *model, const struct graph *graph,
                       const size_t *supplied_at);

static inline size_t position_of(const struct cuts *cuts, const struct ggml_tensor *tensor) {
    return (size_t)(tensor - cuts->graph->tensors);
}

static inline struct life *life_of(const struct cuts *cuts, struct ggml_tensor *tensor) {
    return &cuts->lives[position_of(cuts, base_of(tensor))];
}

static inline bool is_state(const struct life *life, size_t cut) {
    return !life->is_constant && life->first_write < cut && life->last_read >= cut;
}

// Of `last` and the clean cuts from `first` up to it, the latest with the least state.
size_t cuts_narrowest(const struct cuts *cuts, size_t first, size_t last);

// Calls `take` for runs of a lookup's rows that are worth one read each, with their gaps.
void lookup_runs(const struct lookup *lookup, void (*take)(void *user, int64_t first, int64_t rows),
                 void *user);

// The index of the first of the lookup's rows that is `row` or above.
size_t lookup_find(const struct lookup *lookup, int64_t row);
