#include "calibrate/layers/replica.h"

#include <stdlib.h>

static void drop_weight(struct replica *replica, size_t index) {
    if (replica->weights[index] != NULL) {
        ggml_backend_buffer_free(replica->weights[index]->buffer);
        free(replica->weights[index]);
        replica->weights[index] = NULL;
    }
}

static void release(void *resource) {
    struct replica *replica = resource;
    for (size_t index = 0; index < replica->cuts->model->tensor_count; index++) {
        drop_weight(replica, index);
    }
    for (size_t index = 0; index < replica->cuts->lookup_count; index++) {
        store_close(&replica->tables[index]);
    }
    replica_move(replica, 0);
}

struct replica *replica_new(struct arena *arena, const struct cuts *cuts, struct engine *engine,
                            const struct replica *parent) {
    struct replica *replica = arena_new(arena, struct replica, 1);
    *replica = (struct replica){
        .cuts = cuts,
        .engine = engine,
        .parent = parent,
        .weights = arena_new(arena, struct ggml_tensor *, cuts->model->tensor_count),
        .tables = arena_new(arena, struct store, cuts->lookup_count),
        .states = arena_new(arena, struct store, cuts->graph->count),
    };
    arena_defer(arena, release, replica);
    return replica;
}

bool replica_hold(struct replica *replica, const struct tensor *weight, const struct type *type,
                  struct error *error) {
    size_t index = (size_t)(weight - replica->cuts->model->tensors);
    if (tensor_exact_type(weight)->kind == KIND_OPAQUE) {
        type = tensor_exact_type(weight);
    } else if (replica->cuts->weights[index].needs_floats) {
        type = type_of(TYPE_F32);
    }
    drop_weight(replica, index);
    struct ggml_tensor shape = tensor_in(NULL, 0, (enum ggml_type)type->id, weight->shape);
    ggml_backend_buffer_type_t kind =
        ggml_backend_get_default_buffer_type(replica->engine->backend);
    ggml_backend_buffer_t buffer =
        engine_allocate(replica->engine, ggml_backend_buft_get_alloc_size(kind, &shape), error);
    struct ggml_tensor *held = buffer == NULL ? NULL : malloc(sizeof *held);
    if (held == NULL) {
        ggml_backend_buffer_free(buffer);
        return engine_fail_memory(replica->engine, error);
    }
    *held = shape;
    ggml_backend_tensor_alloc(buffer, held, ggml_backend_buffer_get_base(buffer));
    ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    replica->weights[index] = held;
    return true;
}

struct ggml_tensor *replica_weight(const struct replica *replica, const struct tensor *weight) {
    struct ggml_tensor *own = replica->weights[weight - replica->cuts->model->tensors];
    return own != NULL || replica->parent == NULL ? own : replica_weight(replica->parent, weight);
}

void replica_drop_weights(struct replica *replica) {
    for (size_t index = 0; index < replica->cuts->model->tensor_count; index++) {
        if (replica->cuts->weights[index].last < replica->cut) {
            drop_weight(replica, index);
        }
    }
}

bool replica_set_rows(const struct replica *replica, struct worker *worker,
                      const struct chunk *chunk) {
    struct ggml_tensor *held = replica_weight(replica, chunk->tensor);
    const struct type *type = type_of((enum type_id)held->type);
    int64_t count = chunk->rows * held->ne[0];
    const void *data = chunk->data;
    if (type != chunk->type) {
        float *values = worker_scratch(worker, 0, count * sizeof *values);
        void *blocks = worker_scratch(worker, 1, type_bytes(type, count));
        if (values == NULL || blocks == NULL) {
            return false;
        }
        cpu_decode(&(struct decode_task){chunk->type, chunk->data, count, values});
        cpu_encode(&(struct encode_task){type_of(TYPE_F32), values, chunk->rows, held->ne[0], NULL,
                                         EFFORT_DEFAULT, type, blocks});
        data = blocks;
    }
    ggml_backend_tensor_set(held, data, chunk->first_row * held->nb[1], chunk->rows * held->nb[1]);
    return true;
}

bool replica_hold_table(struct replica *replica, size_t lookup, struct error *error) {
    const struct lookup *wanted = replica->cuts->lookups[lookup];
    uint64_t row_bytes = type_bytes(tensor_exact_type(wanted->table), wanted->table->shape[0]);
    store_close(&replica->tables[lookup]);
    return store_open(replica->engine, wanted->row_count * row_bytes, true,
                      &replica->tables[lookup], error);
}

bool replica_set_table(const struct replica *replica, size_t lookup, const struct chunk *chunk,
                       struct error *error) {
    const struct lookup *wanted = replica->cuts->lookups[lookup];
    uint64_t row_bytes = type_bytes(chunk->type, chunk->tensor->shape[0]);
    size_t end = lookup_find(wanted, chunk->first_row + chunk->rows);
    bool ok = true;
    for (size_t index = lookup_find(wanted, chunk->first_row); ok && index < end; index++) {
        const char *row =
            (const char *)chunk->data + (wanted->rows[index] - chunk->first_row) * row_bytes;
        ok = store_write(&replica->tables[lookup], index * row_bytes, row_bytes, row, error);
    }
    return ok;
}

bool replica_hold_state(struct replica *replica, size_t position, bool is_for_host,
                        struct error *error) {
    const struct graph *graph = replica->cuts->graph;
    uint64_t size = graph->chunk_count * ggml_nbytes(&graph->tensors[position]);
    return replica->states[position].size > 0 || size == 0 ||
           store_open(replica->engine, size, is_for_host, &replica->states[position], error);
}

void replica_move(struct replica *replica, size_t cut) {
    replica->cut = cut;
    for (size_t index = 0; index < replica->cuts->graph->count; index++) {
        if (!is_state(&replica->cuts->lives[index], cut)) {
            store_close(&replica->states[index]);
        }
    }
}
