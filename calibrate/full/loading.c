#include "calibrate/full/loading.h"

#include <math.h>

#include "core/support/numbers.h"

enum arrival_kind {
    ARRIVAL_WEIGHT,
    ARRIVAL_TABLE,
    ARRIVAL_PRODUCT
};

struct arrival {
    struct loading *loading;
    enum arrival_kind kind;
    const struct tensor *weight;
    size_t stage;
    size_t number;  // of the lookup, or among the site's products
    bool is_run_on; // the source's graph needs the whole weight
};

struct loading {
    struct arena *arena;
    struct full_pass *pass;
    struct arrival **arrivals;
    size_t arrival_count;
    struct observation *observations;
    size_t observation_count;
    atomic_bool has_failed;
};

static bool observe(const void *subject, struct worker *worker, const struct chunk *chunk) {
    const struct arrival *arrival = subject;
    const struct full_pass *pass = arrival->loading->pass;
    int64_t columns = chunk->tensor->shape[0];
    int64_t count = chunk->rows * columns;
    // Otherwise a damaged weight might first be noticed in the next layer's activations.
    if (chunk->type->kind == KIND_FLOAT
            ? !isfinite(cpu_largest_magnitude(chunk->type, chunk->data, count))
            : chunk->type->kind == KIND_QUANTIZED &&
                  !cpu_blocks_are_finite(chunk->type, chunk->data, count)) {
        arrival->loading->has_failed = true;
        return chunk_fail_not_finite(chunk, worker->error);
    }
    if (arrival->kind == ARRIVAL_TABLE) {
        return replica_set_table(pass->source, arrival->number, chunk, worker->error);
    }
    return (!arrival->is_run_on || replica_set_rows(pass->source, worker, chunk)) &&
           (arrival->kind != ARRIVAL_PRODUCT ||
            store_write(&pass->weights[arrival->number],
                        type_bytes(chunk->type, chunk->first_row * columns),
                        type_bytes(chunk->type, count), chunk->data, worker->error));
}

// Has the latest arrival bring these rows.
static void add_rows(void *user, int64_t first, int64_t rows) {
    struct loading *loading = user;
    const struct arrival *arrival = loading->arrivals[loading->arrival_count - 1];
    *arena_push(loading->arena, loading->observations, loading->observation_count) =
        (struct observation){arrival->weight, first, rows, arrival->stage, arrival};
}

static void add_arrival(struct loading *loading, struct arrival arrival, bool is_whole) {
    arrival.loading = loading;
    *arena_push(loading->arena, loading->arrivals, loading->arrival_count) =
        arena_copy(loading->arena, &arrival, sizeof arrival);
    if (is_whole) {
        add_rows(loading, 0, tensor_rows(arrival.weight));
    }
}

// That of the first site after the position.
static size_t stage_at(const struct sites *sites, size_t position) {
    size_t stage = 0;
    while (stage < sites->count && sites->items[stage].position <= position) {
        stage++;
    }
    return stage;
}

// Sets `site_stages` to one more than the stage of each site's weights.
static void plan_products(struct loading *loading, size_t *site_stages) {
    const struct sites *sites = &loading->pass->sites;
    for (size_t stage = 0; stage < sites->count; stage++) {
        const struct site *site = &sites->items[stage];
        for (size_t index = 0; index < site->product_count; index++) {
            const struct tensor *weight = site->products[index].weight;
            bool is_run_on = site->routes == NULL && stage + 1 < sites->count;
            add_arrival(loading,
                        (struct arrival){NULL, ARRIVAL_PRODUCT, weight, stage, index, is_run_on},
                        true);
            site_stages[weight - loading->pass->model->tensors] = stage + 1;
        }
    }
}

struct loading *loading_plan(struct arena *arena, struct full_pass *pass, struct stages *stages) {
    const struct model *model = pass->model;
    const struct sites *sites = &pass->sites;
    struct loading *loading = arena_new(arena, struct loading, 1);
    loading->arena = arena;
    loading->pass = pass;
    size_t *site_stages = arena_new(arena, size_t, model->tensor_count);
    size_t *stage_of_tensor = arena_new(arena, size_t, model->tensor_count);
    plan_products(loading, site_stages);
    for (size_t index = 0; index < model->tensor_count; index++) {
        size_t stage = stage_of_tensor[index] = stage_at(sites, sites->cuts->weights[index].first);
        if (stage < (site_stages[index] > 0 ? site_stages[index] : sites->count)) {
            add_arrival(
                loading,
                (struct arrival){NULL, ARRIVAL_WEIGHT, &model->tensors[index], stage, 0, true},
                true);
        }
    }
    // A table is read whole, and encoded then, unless it is also a head and must wait for its site.
    for (size_t number = 0; number < sites->cuts->lookup_count; number++) {
        const struct lookup *lookup = sites->cuts->lookups[number];
        size_t index = (size_t)(lookup->table - model->tensors);
        size_t stage = stage_at(sites, position_of(sites->cuts, lookup->node));
        stage_of_tensor[index] = stage;
        add_arrival(loading,
                    (struct arrival){NULL, ARRIVAL_TABLE, lookup->table, stage, number, false},
                    site_stages[index] == 0);
        if (site_stages[index] > 0) {
            lookup_runs(lookup, add_rows, loading);
        }
    }
    stages->count = sites->count + 1;
    stages->observations = loading->observations;
    stages->observation_count = loading->observation_count;
    stages->stage_of_tensor = stage_of_tensor;
    stages->observe = observe;
    return loading;
}

static bool make_room(const struct arrival *arrival, struct error *error) {
    struct full_pass *pass = arrival->loading->pass;
    const struct tensor *weight = arrival->weight;
    if (arrival->kind == ARRIVAL_TABLE) {
        return replica_hold_table(pass->source, arrival->number, error);
    }
    // Half the memory of F32, and its rounding is a fiftieth of a four-bit type's.
    const struct type *type = type_of(arrival->kind == ARRIVAL_PRODUCT ? TYPE_BF16 : TYPE_F32);
    return (!arrival->is_run_on || replica_hold(pass->source, weight, type, error)) &&
           (arrival->kind != ARRIVAL_PRODUCT ||
            store_open(pass->engine, type_bytes(tensor_exact_type(weight), tensor_count(weight)),
                       true, &pass->weights[arrival->number], error));
}

bool loading_begin(const struct loading *loading, size_t stage, struct error *error) {
    bool ok = true;
    for (size_t index = 0; ok && index < loading->arrival_count; index++) {
        ok = loading->arrivals[index]->stage != stage || make_room(loading->arrivals[index], error);
    }
    return ok;
}

bool loading_has_failed(const struct loading *loading) {
    return loading->has_failed;
}
