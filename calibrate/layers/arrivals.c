#include "calibrate/layers/arrivals.h"

#include <math.h>

struct arrival {
    struct arrivals *owner;
    size_t stage;
    const struct tensor *weight;
    size_t lookup; // NO_POSITION for a whole weight
    const struct type *type;
    struct store *copy;
};

static void observe_rows(void *user, int64_t first, int64_t rows) {
    const struct arrival *arrival = user;
    struct arrivals *owner = arrival->owner;
    *arena_push(owner->arena, owner->observations, owner->observation_count) =
        (struct observation){arrival->weight, first, rows, arrival->stage, arrival};
}

static struct arrival *add(struct arrival arrival) {
    struct arrivals *owner = arrival.owner;
    struct arrival *added = arena_copy(owner->arena, &arrival, sizeof arrival);
    *arena_push(owner->arena, owner->items, owner->count) = added;
    return added;
}

void arrivals_add_weight(struct arrivals *arrivals, size_t stage, const struct tensor *weight,
                         const struct type *type, struct store *copy) {
    observe_rows(add((struct arrival){arrivals, stage, weight, NO_POSITION, type, copy}), 0,
                 tensor_rows(weight));
}

void arrivals_add_lookup(struct arrivals *arrivals, size_t stage, size_t lookup, bool reads_all) {
    const struct lookup *wanted = arrivals->replica->cuts->lookups[lookup];
    struct arrival *arrival =
        add((struct arrival){arrivals, stage, wanted->table, .lookup = lookup});
    if (reads_all) {
        observe_rows(arrival, 0, tensor_rows(wanted->table));
    } else {
        lookup_runs(wanted, observe_rows, arrival);
    }
}

static bool is_damaged(const struct chunk *chunk, int64_t count) {
    if (chunk->type->kind == KIND_FLOAT) {
        return !isfinite(cpu_largest_magnitude(chunk->type, chunk->data, count));
    }
    return chunk->type->kind == KIND_QUANTIZED &&
           !cpu_blocks_are_finite(chunk->type, chunk->data, count);
}

static bool observe(const void *subject, struct worker *worker, const struct chunk *chunk) {
    const struct arrival *arrival = subject;
    struct arrivals *owner = arrival->owner;
    int64_t columns = chunk->tensor->shape[0];
    int64_t count = chunk->rows * columns;
    // Otherwise a damaged weight might first be noticed in the next layer's activations.
    if (owner->refuses_damage && is_damaged(chunk, count)) {
        owner->has_found_damage = true;
        return chunk_fail_not_finite(chunk, worker->error);
    }
    if (arrival->lookup != NO_POSITION) {
        return replica_set_table(owner->replica, arrival->lookup, chunk, worker->error);
    }
    return (arrival->type == NULL || replica_set_rows(owner->replica, worker, chunk)) &&
           (arrival->copy == NULL ||
            store_write(arrival->copy, type_bytes(chunk->type, chunk->first_row * columns),
                        type_bytes(chunk->type, count), chunk->data, worker->error));
}

void arrivals_attach(const struct arrivals *arrivals, struct stages *stages) {
    stages->observations = arrivals->observations;
    stages->observation_count = arrivals->observation_count;
    stages->observe = observe;
}

static bool make_room(const struct arrival *arrival, struct error *error) {
    struct replica *replica = arrival->owner->replica;
    const struct tensor *weight = arrival->weight;
    if (arrival->lookup != NO_POSITION) {
        return replica_hold_table(replica, arrival->lookup, error);
    }
    return (arrival->type == NULL || replica_hold(replica, weight, arrival->type, error)) &&
           (arrival->copy == NULL ||
            store_open(replica->engine, type_bytes(tensor_exact_type(weight), tensor_count(weight)),
                       true, arrival->copy, error));
}

bool arrivals_begin(const struct arrivals *arrivals, size_t stage, struct error *error) {
    bool ok = true;
    for (size_t index = 0; ok && index < arrivals->count; index++) {
        ok = arrivals->items[index]->stage != stage || make_room(arrivals->items[index], error);
    }
    return ok;
}
