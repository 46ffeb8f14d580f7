// A site of stacks of experts. One layer's stacks may be larger than memory, and their Hessians
// certainly are. So the text's vectors and routes are stored first, and the experts then take their
// turns: each is measured on the tokens that chose it, rounded, and multiplied with those tokens
// outside the graph. The results become the replica's state.
#include <string.h>

#include "calibrate/full/search.h"
#include "calibrate/layers/segment.h"
#include "core/support/numbers.h"

// Of a stack's experts, one in so many searches for the shrinkage.
#define SEARCH_PERIOD 32

// One replica's tokens at the site. A slot is one choice of one token, counted through all chunks.
struct routing {
    struct replica *replica;
    struct store vectors;
    int64_t *slots;      // by expert
    int64_t *first_slot; // of each expert, and one past the last
};

struct experts {
    struct full_pass *pass;
    const struct site *site;
    struct arena *arena;
    struct routing *routings; // the source's, then one for each output
    int64_t count;
    int64_t batch_vectors;
    float *prior; // the mean squares of all tokens, if every expert meets the same vectors

    float *host;    // a batch of vectors or of results
    float *decoded; // one expert's weights
    struct matrix vectors;
    struct matrix weights;
    struct matrix results;
};

// A batch of slots, whose rows move between a store and the host.
struct movement {
    const struct store *store;
    const int64_t *slots;
    int64_t slots_per_row;
    int64_t columns;
    float *values;
    bool writes;
};

static bool move_row(const void *user, struct worker *worker, int64_t index) {
    const struct movement *movement = user;
    size_t size = movement->columns * sizeof(float);
    uint64_t offset = movement->slots[index] / movement->slots_per_row * size;
    float *row = movement->values + index * movement->columns;
    return movement->writes ? store_write(movement->store, offset, size, row, worker->error)
                            : store_read(movement->store, offset, size, row, worker->error);
}

static bool sort_slots(const struct experts *experts, const int32_t *routes, int64_t count,
                       struct routing *routing, struct error *error) {
    int64_t *next = routing->first_slot = arena_new(experts->arena, int64_t, experts->count + 2);
    for (int64_t slot = 0; slot < count; slot++) {
        if (routes[slot] < 0 || routes[slot] >= experts->count) {
            return fail(error, FAULT_INPUT, "a token is routed to an expert that %s lacks",
                        experts->site->products->weight->name);
        }
        next[routes[slot] + 2]++;
    }
    for (int64_t expert = 1; expert <= experts->count; expert++) {
        next[expert + 1] += next[expert];
    }
    routing->slots = arena_new(experts->arena, int64_t, count);
    for (int64_t slot = 0; slot < count; slot++) {
        routing->slots[next[routes[slot] + 1]++] = slot;
    }
    return true;
}

static void add_to_prior(const struct experts *experts, const float *values) {
    const struct graph *graph = &experts->pass->graph;
    int64_t columns = site_columns(experts->site);
    int64_t rows = ggml_nrows(experts->site->input);
    float weight = 1 / (float)(rows * graph->chunk_count);
    for (int64_t index = 0; index < rows * columns; index += columns) {
        for (int64_t column = 0; column < columns; column++) {
            experts->prior[column] += weight * values[index + column] * values[index + column];
        }
    }
}

static void close_store(void *store) {
    store_close(store);
}

static bool route(const struct experts *experts, struct routing *routing, struct error *error) {
    struct full_pass *pass = experts->pass;
    const struct site *site = experts->site;
    int64_t chunks = pass->graph.chunk_count;
    int64_t slots = ggml_nelements(site->routes);
    size_t size = ggml_nelements(site->input) * sizeof(float);
    struct arena *arena = arena_create_scratch(pass->arena);
    int32_t *routes = arena_new(arena, int32_t, chunks * slots);
    float *values = arena_array(arena, size, 1);
    struct ggml_tensor *wanted[] = {site->input, site->routes};
    struct segment_request request = {site->position + 1, wanted, 2, site->position + 1};
    struct segment *segment = segment_open(arena, routing->replica, &request, error);
    bool ok =
        segment != NULL && store_open(pass->engine, chunks * size, true, &routing->vectors, error);
    arena_defer(experts->arena, close_store, &routing->vectors);
    for (int64_t chunk = 0; ok && chunk < chunks; chunk++) {
        ok = segment_run(segment, chunk, error) &&
             pass_show_progress(pass, site, chunk + 1, 0, error);
        ggml_backend_tensor_get(segment_result(segment, 0), values, 0, size);
        ggml_backend_tensor_get(segment_result(segment, 1), routes + chunk * slots, 0,
                                slots * sizeof *routes);
        ok = ok && store_write(&routing->vectors, chunk * size, size, values, error);
        if (routing == experts->routings && experts->prior != NULL) {
            add_to_prior(experts, values);
        }
    }
    if (ok) {
        segment_finish(segment);
    }
    for (size_t index = 0; ok && index < site->product_count; index++) {
        size_t position = position_of(pass->sites.cuts, site->products[index].node);
        ok = replica_hold_state(routing->replica, position, true, error);
    }
    ok = ok && sort_slots(experts, routes, chunks * slots, routing, error);
    arena_destroy(arena);
    return ok;
}

// Brings the vectors of some slots to where the engine computes.
static bool gather(const struct experts *experts, const struct routing *routing, int64_t first,
                   int64_t count, struct error *error) {
    const struct site *site = experts->site;
    struct movement movement = {
        &routing->vectors,  routing->slots + first, site->routes->ne[0] / site->input->ne[1],
        site_columns(site), experts->host,          false};
    bool ok = pass_in_parallel(experts->pass, count, move_row, &movement, error);
    matrix_write(experts->pass->algebra, matrix_rows(experts->vectors, 0, count), experts->host);
    return ok;
}

static bool measure(const struct experts *experts, int64_t expert, struct moments *moments,
                    struct error *error) {
    const struct routing *routing = experts->routings;
    int64_t chunk_slots = ggml_nelements(experts->site->routes);
    int64_t end = routing->first_slot[expert + 1];
    moments_clear(moments);
    for (int64_t first = routing->first_slot[expert], count = 0; first < end; first += count) {
        bool is_held = pass_holds_back(experts->pass, routing->slots[first] / chunk_slots);
        for (count = 1;
             count < MIN(experts->batch_vectors, end - first) &&
             pass_holds_back(experts->pass, routing->slots[first + count] / chunk_slots) == is_held;
             count++) {
        }
        if (!gather(experts, routing, first, count, error)) {
            return false;
        }
        struct vectors vectors = {.inputs = matrix_rows(experts->vectors, 0, count)};
        moments_add(moments, vectors, vectors, is_held ? count : 0);
    }
    return moments_finish(moments, error) &&
           pass_set_importance(experts->site, moments, expert, experts->prior, error);
}

// Multiplies the expert, whose weights are decoded, with the routing's tokens that chose it.
static bool multiply(const struct experts *experts, const struct routing *routing, int64_t expert,
                     const struct site_product *product, struct error *error) {
    struct full_pass *pass = experts->pass;
    int64_t rows = product->weight->shape[1];
    struct matrix weights = matrix_rows(experts->weights, 0, rows);
    matrix_write(pass->algebra, weights, experts->decoded);
    const struct store *state =
        &routing->replica->states[position_of(pass->sites.cuts, product->node)];
    int64_t end = routing->first_slot[expert + 1];
    bool ok = true;
    for (int64_t first = routing->first_slot[expert]; ok && first < end;
         first += experts->batch_vectors) {
        int64_t count = MIN(experts->batch_vectors, end - first);
        struct matrix results = matrix_shaped(experts->results, count, rows);
        struct movement movement = {state, routing->slots + first, 1, rows, experts->host, true};
        ok = gather(experts, routing, first, count, error);
        matrix_multiply(pass->algebra, results, UPDATE_SET, matrix_rows(experts->vectors, 0, count),
                        weights);
        matrix_read(pass->algebra, results, experts->host);
        ok = ok && algebra_check(pass->algebra, error) &&
             pass_in_parallel(pass, count, move_row, &movement, error);
    }
    return ok;
}

static bool do_product(const struct experts *experts, const struct rounder *rounder, int64_t expert,
                       size_t index, struct error *error) {
    struct full_pass *pass = experts->pass;
    const struct site_product *product = &experts->site->products[index];
    int64_t rows = product->weight->shape[1];
    int64_t columns = site_columns(experts->site);
    bool ok = true;
    for (int64_t done = 0; ok && done < rows; done += rounder->batch_rows) {
        int64_t count = MIN(rows - done, rounder->batch_rows);
        ok = rounder_read(rounder, index, expert * rows + done, count, 1, error);
        memcpy(experts->decoded + done * columns, rounder->values, count * columns * sizeof(float));
    }
    ok = ok && multiply(experts, experts->routings, expert, product, error);
    for (size_t number = 0; ok && number < pass->output_count; number++) {
        const struct routing *routing = &experts->routings[1 + number];
        struct rounding rounding = {
            &pass->outputs[number],
            index,
            expert * rows,
            rows,
            index == 0 && expert % SEARCH_PERIOD == 0,
            routing->replica != NULL ? experts->decoded : NULL,
        };
        ok = (planned_of(rounder, &rounding) == NULL ||
              search_and_write(rounder, &rounding, error)) &&
             (routing->replica == NULL || multiply(experts, routing, expert, product, error));
    }
    return ok;
}

static bool do_experts(const struct experts *experts, struct moments_shape shape,
                       struct error *error) {
    struct full_pass *pass = experts->pass;
    const struct site *site = experts->site;
    bool ok = true;
    for (size_t number = 0; ok && number <= pass->output_count; number++) {
        struct routing *routing = &experts->routings[number];
        routing->replica = number == 0 ? pass->source : pass->outputs[number - 1].replica;
        ok = routing->replica == NULL || route(experts, routing, error);
    }
    struct moments *moments = moments_new(experts->arena, pass->algebra, shape);
    const struct rounder *rounder = rounder_new(experts->arena, pass, site, moments);
    for (int64_t expert = 0; ok && expert < experts->count; expert++) {
        ok = pass_show_progress(pass, site, pass->graph.chunk_count,
                                (double)expert / (double)experts->count, error) &&
             measure(experts, expert, moments, error);
        if (rounder->factoring != NULL) {
            rounder->factoring->is_made = false;
        }
        for (size_t index = 0; ok && index < site->product_count; index++) {
            ok = do_product(experts, rounder, expert, index, error);
        }
    }
    for (size_t number = 0; ok && number <= pass->output_count; number++) {
        if (experts->routings[number].replica != NULL) {
            replica_drop_weights(experts->routings[number].replica);
        }
    }
    return ok;
}

bool pass_do_experts(struct full_pass *pass, const struct site *site, struct error *error) {
    struct arena *arena = arena_create_scratch(pass->arena);
    struct moments_shape shape = pass_moments_shape(pass, site, false);
    int64_t batch = shape.batch_vectors;
    int64_t columns = shape.columns;
    int64_t rows = 0;
    for (size_t index = 0; index < site->product_count; index++) {
        rows = MAX(rows, site->products[index].weight->shape[1]);
    }
    struct experts experts = {
        .pass = pass,
        .site = site,
        .arena = arena,
        .routings = arena_new(arena, struct routing, 1 + pass->output_count),
        .count = tensor_rows(site->products->weight) / site->products->weight->shape[1],
        .batch_vectors = batch,
        .prior = site->input->ne[1] == 1 ? arena_new(arena, float, columns) : NULL,
        .host = arena_new(arena, float, batch *MAX(rows, columns)),
        .decoded = arena_new(arena, float, rows *columns),
        .vectors = matrix_new(arena, pass->algebra, batch, columns),
        .weights = matrix_new(arena, pass->algebra, rows, columns),
        .results = matrix_new(arena, pass->algebra, batch, rows),
    };
    bool ok = algebra_check(pass->algebra, error) && do_experts(&experts, shape, error);
    arena_destroy(arena);
    return ok;
}
