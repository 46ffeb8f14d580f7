// One copy of a model, part of the way through a text: the few weights that it needs next, and the
// state (cuts.h) of every chunk at its cut. Its owner gives it weights, and segment.h moves it on.
#pragma once

#include "calibrate/layers/cuts.h"
#include "calibrate/layers/store.h"

struct replica {
    const struct cuts *cuts;
    struct engine *engine;
    const struct replica *parent; // optional: it has the weights and tables that this one lacks
    size_t cut;
    struct ggml_tensor **weights; // by the model's tensors; NULL for one that is not held
    struct store *tables;         // by the lookups: their rows, in the table's exact type
    struct store *states;         // by the graph's tensors: [chunk][its bytes]
};

// It starts at the first position, with no weights, and gives its memory back with the arena.
struct replica *replica_new(struct arena *arena, const struct cuts *cuts, struct engine *engine,
                            const struct replica *parent);

// Makes room for a weight in `type`, or in F32 if the graph needs that.
bool replica_hold(struct replica *replica, const struct tensor *weight, const struct type *type,
                  struct error *error);
// The weight, from this replica or its parent; NULL if neither holds it.
struct ggml_tensor *replica_weight(const struct replica *replica, const struct tensor *weight);
// Lets go of the weights that nothing after the cut uses.
void replica_drop_weights(struct replica *replica);

// Fills some rows of a weight that is held. Safe on many threads; uses the worker's first two
// slots.
bool replica_set_rows(const struct replica *replica, struct worker *worker,
                      const struct chunk *chunk);

// The same two for the rows of a lookup. A chunk may hold other rows too.
bool replica_hold_table(struct replica *replica, size_t lookup, struct error *error);
bool replica_set_table(const struct replica *replica, size_t lookup, const struct chunk *chunk,
                       struct error *error);

// Opens the store of a tensor's state, unless it is open.
bool replica_hold_state(struct replica *replica, size_t position, bool is_for_host,
                        struct error *error);
// Sets the cut, and lets go of the state that does not cross it.
void replica_move(struct replica *replica, size_t cut);
