// Which weights each stage of a stream brings to a replica, and how they get there. A stage makes
// room for its arrivals when it begins, and the stream then fills them, a chunk at a time.
#pragma once

#include "calibrate/layers/replica.h"
#include "core/stream/stages.h"

struct arrival;

// Start it with its first three members.
struct arrivals {
    struct arena *arena;
    struct replica *replica;
    bool refuses_damage; // NaN or infinity in a weight is an error

    atomic_bool has_found_damage;
    struct arrival **items;
    size_t count;
    struct observation *observations;
    size_t observation_count;
};

// A whole weight. The replica holds it in `type`, unless that is NULL. `copy` is NULL, or a store
// that is opened for it and gets it as the source has it.
void arrivals_add_weight(struct arrivals *arrivals, size_t stage, const struct tensor *weight,
                         const struct type *type, struct store *copy);

// The rows of one of the replica's lookups. With `reads_all` the stage observes the whole table, so
// that one read also serves the stream's consumer.
void arrivals_add_lookup(struct arrivals *arrivals, size_t stage, size_t lookup, bool reads_all);

// After the last is added: fills in what the stages observe.
void arrivals_attach(const struct arrivals *arrivals, struct stages *stages);

// Makes room for what the stage brings.
bool arrivals_begin(const struct arrivals *arrivals, size_t stage, struct error *error);
