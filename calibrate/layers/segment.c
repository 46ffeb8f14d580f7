// The nodes that the request needs are copied into a graph of their own. Whatever they read from
// outside it becomes a leaf, which is filled before each run: state, inputs, empty caches and the
// rows of lookups. ggml's scheduler gives the CPU any node that the GPU cannot compute.
#include "calibrate/layers/segment.h"

#include <ggml-alloc.h>
#include <ggml-impl.h>
#include <stdlib.h>

#include "calibrate/layers/products.h"

struct leaf {
    size_t position;
    struct ggml_tensor *copy;
    const void *content; // of an input, as it was last filled
};

// State that the segment writes. It may go to the store of some state that ends here.
struct saving {
    size_t position;
    size_t holder;
};

struct segment {
    struct arena *arena;
    struct replica *replica;
    const struct cuts *cuts;
    size_t next_cut;
    bool *is_included;           // by the graph's tensors
    struct ggml_tensor **copies; // likewise
    struct leaf *leaves;
    size_t leaf_count;
    struct saving *savings;
    size_t saving_count;
    struct ggml_tensor **results;

    struct ggml_context *nodes;
    struct ggml_context *fixed; // the leaves and results, which have memory of their own
    ggml_backend_buffer_t buffer;
    struct ggml_cgraph *graph;
    ggml_backend_sched_t scheduler;
    struct scratch passage;
};

static void release(void *resource) {
    struct segment *segment = resource;
    ggml_backend_sched_free(segment->scheduler);
    ggml_backend_buffer_free(segment->buffer);
    ggml_free(segment->nodes);
    ggml_free(segment->fixed);
    free(segment->passage.data);
}

static bool is_saved(const struct segment *segment, size_t position) {
    const struct life *life = &segment->cuts->lives[position];
    return segment->next_cut > segment->replica->cut && is_state(life, segment->next_cut) &&
           life->last_write >= segment->replica->cut;
}

// Returns how many nodes it included.
static size_t include_nodes(struct segment *segment, const struct segment_request *request) {
    const struct cuts *cuts = segment->cuts;
    bool *is_needed = arena_new(segment->arena, bool, cuts->graph->count);
    for (size_t index = 0; index < request->wanted_count; index++) {
        is_needed[position_of(cuts, base_of(request->wanted[index]))] = true;
    }
    size_t count = 0;
    for (size_t index = request->end; index-- > 0;) {
        struct ggml_tensor *node = &cuts->graph->tensors[index];
        const struct life *life = &cuts->lives[index];
        size_t base = position_of(cuts, base_of(node));
        if (!life->is_run || life->lookup != NULL ||
            (index < segment->replica->cut && !life->is_constant) ||
            !(is_needed[base] || is_saved(segment, base))) {
            continue;
        }
        segment->is_included[index] = true;
        count++;
        for (int source = 0; source < GGML_MAX_SRC; source++) {
            if (node->src[source] != NULL) {
                is_needed[position_of(cuts, base_of(node->src[source]))] = true;
            }
        }
    }
    return count;
}

static struct ggml_tensor *copy_leaf(struct segment *segment, const struct ggml_tensor *tensor) {
    size_t position = position_of(segment->cuts, tensor);
    const struct tensor *weight = segment->cuts->lives[position].weight;
    if (weight != NULL) {
        // The graph may see a weight in another shape than the file has.
        const struct ggml_tensor *held = replica_weight(segment->replica, weight);
        struct ggml_tensor shaped = tensor_in(held->buffer, 0, held->type, tensor->ne);
        return arena_copy(segment->arena, &shaped, sizeof shaped);
    }
    struct ggml_tensor *copy = ggml_dup_tensor(segment->fixed, tensor);
    memcpy(copy->nb, tensor->nb, sizeof copy->nb);
    *arena_push(segment->arena, segment->leaves, segment->leaf_count) =
        (struct leaf){position, copy, NULL};
    return copy;
}

static struct ggml_tensor *copy_of(struct segment *segment, struct ggml_tensor *tensor) {
    if (tensor == NULL) {
        return NULL;
    }
    size_t position = position_of(segment->cuts, tensor);
    struct ggml_tensor **copy = &segment->copies[position];
    if (*copy != NULL) {
        return *copy;
    }
    if (tensor->view_src == NULL && !segment->is_included[position]) {
        return *copy = copy_leaf(segment, tensor);
    }
    *copy = arena_copy(segment->arena, tensor, sizeof *tensor);
    (*copy)->flags = 0;
    (*copy)->view_src = copy_of(segment, tensor->view_src);
    if (!segment->is_included[position] && !ggml_op_is_empty(tensor->op)) {
        // It was written in place before the cut, so its base has the result.
        memset((*copy)->src, 0, sizeof(*copy)->src);
        (*copy)->op = GGML_OP_VIEW;
        (*copy)->src[0] = (*copy)->view_src;
        return *copy;
    }
    for (int index = 0; index < GGML_MAX_SRC; index++) {
        (*copy)->src[index] = copy_of(segment, tensor->src[index]);
    }
    if (!segment->replica->engine->is_gpu) {
        product_take_over(segment->replica->engine, *copy);
    }
    if (segment->replica->engine->multiplies_in_f16 &&
        (tensor->op == GGML_OP_MUL_MAT || tensor->op == GGML_OP_MUL_MAT_ID)) {
        ggml_prec_set_acc(*copy, GGML_PREC_F32);
    }
    return *copy;
}

static void build_graph(struct segment *segment, const struct segment_request *request,
                        size_t size) {
    struct ggml_tensor *tensors = segment->cuts->graph->tensors;
    size_t tensor_bytes = size * ggml_tensor_overhead();
    segment->fixed = ggml_init((struct ggml_init_params){tensor_bytes, NULL, true});
    segment->nodes = ggml_init((struct ggml_init_params){
        tensor_bytes + ggml_graph_overhead_custom(size, false), NULL, true});
    segment->graph = ggml_new_graph_custom(segment->nodes, size, false);
    for (size_t index = 0; index < request->end; index++) {
        if (segment->is_included[index]) {
            ggml_build_forward_expand(segment->graph, copy_of(segment, &tensors[index]));
        }
    }
    for (size_t index = 0; index < request->wanted_count; index++) {
        struct ggml_tensor *wanted = copy_of(segment, request->wanted[index]);
        segment->results[index] = ggml_dup_tensor(segment->fixed, wanted);
        ggml_build_forward_expand(segment->graph,
                                  ggml_cpy(segment->nodes, wanted, segment->results[index]));
    }
}

// State that ends in this segment, is no other's holder yet, and has the same size; or `position`.
static size_t find_holder(const struct segment *segment, size_t position) {
    const struct graph *graph = segment->cuts->graph;
    uint64_t size = graph->chunk_count * ggml_nbytes(&graph->tensors[position]);
    const struct store *states = segment->replica->states;
    for (size_t other = 0; states[position].size == 0 && other < graph->count; other++) {
        bool is_free = size > 0 && states[other].size == size &&
                       !is_state(&segment->cuts->lives[other], segment->next_cut);
        for (size_t index = 0; is_free && index < segment->saving_count; index++) {
            is_free = segment->savings[index].holder != other;
        }
        if (is_free) {
            return other;
        }
    }
    return position;
}

static bool plan_savings(struct segment *segment, struct error *error) {
    for (size_t position = 0; position < segment->next_cut; position++) {
        if (!is_saved(segment, position) || segment->copies[position] == NULL) {
            continue;
        }
        ggml_set_output(segment->copies[position]);
        struct saving saving = {position, find_holder(segment, position)};
        *arena_push(segment->arena, segment->savings, segment->saving_count) = saving;
        if (!replica_hold_state(segment->replica, saving.holder, false, error)) {
            return false;
        }
    }
    return true;
}

struct segment *segment_open(struct arena *arena, struct replica *replica,
                             const struct segment_request *request, struct error *error) {
    struct engine *engine = replica->engine;
    struct segment *segment = arena_new(arena, struct segment, 1);
    *segment = (struct segment){
        .arena = arena,
        .replica = replica,
        .cuts = replica->cuts,
        .next_cut = request->next_cut,
        .is_included = arena_new(arena, bool, replica->cuts->graph->count),
        .copies = arena_new(arena, struct ggml_tensor *, replica->cuts->graph->count),
        .results = arena_new(arena, struct ggml_tensor *, request->wanted_count),
    };
    arena_defer(arena, release, segment);
    // A node brings its sources, and each of those may be a few views deep.
    size_t size = (include_nodes(segment, request) + request->wanted_count + 1) * 4 * GGML_MAX_SRC;
    build_graph(segment, request, size);
    if (!plan_savings(segment, error)) {
        return NULL;
    }
    segment->buffer = ggml_backend_alloc_ctx_tensors(segment->fixed, engine->backend);
    ggml_backend_t backends[] = {engine->backend, engine->cpu};
    segment->scheduler =
        ggml_backend_sched_new(backends, NULL, engine->is_gpu ? 2 : 1, size, false, false);
    bool ok = (segment->buffer != NULL || segment->leaf_count == 0) &&
              ggml_backend_sched_alloc_graph(segment->scheduler, segment->graph);
    return ok || engine_fail_memory(engine, error) ? segment : NULL;
}

static bool look_up(struct segment *segment, const struct leaf *leaf, int64_t chunk,
                    struct error *error) {
    const struct cuts *cuts = segment->cuts;
    const struct lookup *lookup = cuts->lives[leaf->position].lookup;
    size_t number = 0;
    while (cuts->lookups[number] != lookup) {
        number++;
    }
    const struct replica *owner = segment->replica;
    owner = owner->tables[number].size > 0 ? owner : owner->parent;

    struct ggml_tensor *numbers = lookup->node->src[1];
    const char *data = graph_leaf_data(cuts->graph, base_of(numbers), chunk);
    const struct type *type = tensor_exact_type(lookup->table);
    size_t row_bytes = type_bytes(type, lookup->table->shape[0]);
    size_t size = ggml_nbytes(leaf->copy);
    char *memory = scratch_reserve(&segment->passage, 2 * size, error);
    bool ok = memory != NULL;
    for (int64_t index = 0; ok && index < ggml_nelements(numbers); index++) {
        int32_t row = data == NULL ? 0 : ((const int32_t *)(data + numbers->view_offs))[index];
        ok = store_read(&owner->tables[number], lookup_find(lookup, row) * row_bytes, row_bytes,
                        memory + size + index * row_bytes, error);
    }
    if (ok) {
        cpu_decode(&(struct decode_task){type, memory + size, ggml_nelements(leaf->copy),
                                         (float *)memory});
        ggml_backend_tensor_set(leaf->copy, memory, 0, size);
    }
    return ok;
}

static bool fill_leaf(struct segment *segment, struct leaf *leaf, int64_t chunk,
                      struct error *error) {
    const struct graph *graph = segment->cuts->graph;
    const struct life *life = &segment->cuts->lives[leaf->position];
    size_t size = ggml_nbytes(leaf->copy);
    if (size == 0) {
        return true;
    }
    if (life->lookup != NULL) {
        return look_up(segment, leaf, chunk, error);
    }
    if (is_state(life, segment->replica->cut)) {
        return store_load(&segment->replica->states[leaf->position], chunk * size, leaf->copy,
                          &segment->passage, error);
    }
    const void *content = graph_leaf_data(graph, &graph->tensors[leaf->position], chunk);
    if (content == NULL) {
        ggml_backend_tensor_memset(leaf->copy, 0, 0, size);
    } else if (content != leaf->content || life->first_write != NO_POSITION) {
        ggml_backend_tensor_set(leaf->copy, content, 0, size);
    }
    leaf->content = content;
    return true;
}

bool segment_run(struct segment *segment, int64_t chunk, struct error *error) {
    struct replica *replica = segment->replica;
    bool ok = true;
    for (size_t index = 0; ok && index < segment->leaf_count; index++) {
        ok = fill_leaf(segment, &segment->leaves[index], chunk, error);
    }
    ok = ok &&
         engine_check(replica->engine,
                      ggml_backend_sched_graph_compute(segment->scheduler, segment->graph), error);
    for (size_t index = 0; ok && index < segment->saving_count; index++) {
        struct saving saving = segment->savings[index];
        const struct ggml_tensor *state = segment->copies[saving.position];
        ok = ggml_is_empty(state) ||
             store_save(&replica->states[saving.holder], chunk * ggml_nbytes(state), state,
                        &segment->passage, error);
    }
    return ok;
}

struct ggml_tensor *segment_result(const struct segment *segment, size_t index) {
    return segment->results[index];
}

void segment_finish(struct segment *segment) {
    struct store *states = segment->replica->states;
    for (size_t index = 0; index < segment->saving_count; index++) {
        struct saving saving = segment->savings[index];
        struct store store = states[saving.holder];
        states[saving.holder] = (struct store){0};
        states[saving.position] = store;
    }
    replica_move(segment->replica, segment->next_cut);
}
