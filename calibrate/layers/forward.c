#include "calibrate/layers/forward.h"

#include <stdlib.h>

#include "calibrate/layers/arrivals.h"
#include "calibrate/layers/segment.h"
#include "core/support/numbers.h"
#include "core/system/system.h"
#include "quantize/roles.h"

// A piece's weights take at most this part of the memory, unless it is a single matrix. So does the
// state between pieces, whose rest goes to disk.
#define MEMORY_PARTS 4

struct forward {
    const struct model *model;
    struct graph graph;

    // Of the run.
    struct context context;
    struct replica *replica;
    struct logits_sink sink;
    size_t *ends; // of the pieces: the position before which each stops
    size_t piece_count;
    struct arrivals arrivals;
    struct scratch logits; // on their way from a GPU
};

// The matrix that the node at `position` is the first to use, or NULL.
static const struct tensor *new_matrix(const struct cuts *cuts, size_t position) {
    const struct ggml_tensor *node = &cuts->graph->tensors[position];
    for (int index = 0; index < GGML_MAX_SRC; index++) {
        const struct tensor *weight =
            node->src[index] == NULL ? NULL : life_of(cuts, node->src[index])->weight;
        if (weight != NULL && tensor_rows(weight) > 1 &&
            cuts->weights[weight - cuts->model->tensors].first == position) {
            return weight;
        }
    }
    return NULL;
}

// A piece ends between the last matrix of its layer and the next matrix, where the state is least.
static void cut_pieces(struct forward *forward, uint64_t most_bytes) {
    const struct cuts *cuts = forward->replica->cuts;
    struct arena *arena = forward->context.arena;
    uint64_t bytes = 0;
    int64_t layer = 0;
    size_t last = 0;
    for (size_t position = 0; position <= cuts->result; position++) {
        const struct tensor *matrix = new_matrix(cuts, position);
        if (matrix == NULL) {
            continue;
        }
        uint64_t size = type_bytes(tensor_exact_type(matrix), tensor_count(matrix));
        if (bytes > 0 && (layer_of(matrix->name) != layer || bytes + size > most_bytes)) {
            size_t cut = cuts_narrowest(cuts, last + 1, position);
            if (cuts->is_clean[cut]) {
                *arena_push(arena, forward->ends, forward->piece_count) = cut;
                bytes = 0;
            }
        }
        bytes += size;
        layer = layer_of(matrix->name);
        last = position;
    }
    *arena_push(arena, forward->ends, forward->piece_count) = cuts->result + 1;
}

// The first stage keeps the embeddings of the text's tokens, and each piece's stage its weights.
// Returns each tensor's stage, which is 0 for one that the graph does not use whole.
static const size_t *plan_arrivals(struct forward *forward) {
    const struct cuts *cuts = forward->replica->cuts;
    struct arena *arena = forward->context.arena;
    forward->arrivals = (struct arrivals){arena, forward->replica, .refuses_damage = false};
    size_t *pieces = arena_new(arena, size_t, cuts->model->tensor_count);
    for (size_t index = 0; index < cuts->model->tensor_count; index++) {
        const struct tensor *weight = &cuts->model->tensors[index];
        if (cuts->weights[index].first == NO_POSITION) {
            continue;
        }
        while (forward->ends[pieces[index]] <= cuts->weights[index].first) {
            pieces[index]++;
        }
        arrivals_add_weight(&forward->arrivals, pieces[index], weight, tensor_exact_type(weight),
                            NULL);
    }
    for (size_t index = 0; index < cuts->lookup_count; index++) {
        arrivals_add_lookup(&forward->arrivals, 0, index, false);
    }
    return pieces;
}

static bool give_logits(struct forward *forward, const struct ggml_tensor *result, int64_t chunk,
                        struct error *error) {
    struct logits logits = {result->data, chunk, ggml_nrows(result), result->ne[0]};
    if (!ggml_backend_buffer_is_host(result->buffer)) {
        if ((logits.values = scratch_reserve(&forward->logits, ggml_nbytes(result), error)) ==
            NULL) {
            return false;
        }
        ggml_backend_tensor_get(result, forward->logits.data, 0, ggml_nbytes(result));
    }
    return forward->sink.take(forward->sink.user, &logits, error);
}

static bool run_piece(struct forward *forward, size_t piece, struct error *error) {
    struct replica *replica = forward->replica;
    const struct graph *graph = replica->cuts->graph;
    struct ggml_tensor *result = &graph->tensors[replica->cuts->result];
    bool is_last = piece + 1 == forward->piece_count;
    struct segment_request request = {
        .end = forward->ends[piece],
        .wanted = &result,
        .wanted_count = is_last,
        .next_cut = is_last ? replica->cut : forward->ends[piece],
    };
    struct arena *scratch = arena_create_scratch(forward->context.arena);
    struct segment *segment = segment_open(scratch, replica, &request, error);
    bool ok = segment != NULL;
    for (int64_t chunk = 0; ok && chunk < graph->chunk_count; chunk++) {
        ok = keep_going(forward->context.listener, error) && segment_run(segment, chunk, error) &&
             (!is_last || give_logits(forward, segment_result(segment, 0), chunk, error));
    }
    if (ok) {
        segment_finish(segment);
        replica_drop_weights(replica);
    }
    arena_destroy(scratch);
    return ok;
}

static bool advance(void *user, size_t stage, struct error *error) {
    struct forward *forward = user;
    return (stage == 0 || run_piece(forward, stage - 1, error)) &&
           arrivals_begin(&forward->arrivals, stage, error);
}

static bool begin(void *user, size_t stage, struct error *error) {
    const struct forward *forward = user;
    return stage_run_alone(advance, user, stage, forward->replica->engine->threads, error);
}

static size_t start_afresh(void *user) {
    (void)user;
    return 0;
}

static void release(void *forward) {
    free(((struct forward *)forward)->logits.data);
}

struct forward *forward_open(struct context *context, const struct model *model,
                             const struct sample *sample) {
    struct forward *forward = arena_new(context->arena, struct forward, 1);
    forward->model = model;
    struct layout layout;
    return graph_lay_out(context, model, &layout) &&
                   graph_describe(context, &layout, sample, &forward->graph)
               ? forward
               : NULL;
}

struct chunks forward_chunks(const struct forward *forward) {
    const struct graph *graph = &forward->graph;
    return (struct chunks){(int32_t *)graph->tokens, graph->token_count, graph->chunk_count};
}

const struct stages *forward_stages(struct context *context, struct forward *forward,
                                    const struct forward_options *options,
                                    struct logits_sink sink) {
    struct arena *arena = context->arena;
    const struct model *model = forward->model;
    struct engine *engine =
        engine_open(context, options->device_name, options->device, options->threads);
    engine->spill_path = options->spill_path;
    forward->context = *context;
    forward->replica =
        replica_new(arena, cuts_find(arena, model, &forward->graph, NULL), engine, NULL);
    forward->sink = sink;
    arena_defer(arena, release, forward);
    engine->host_room = system_memory_bytes() / MEMORY_PARTS;
    engine->gpu_room = engine->is_gpu ? engine_gpu_bytes(engine) / MEMORY_PARTS : 0;
    cut_pieces(forward, engine->is_gpu ? engine->gpu_room : engine->host_room);
    struct stages stages = {
        .count = forward->piece_count + 1,
        .stage_of_tensor = plan_arrivals(forward),
        .user = forward,
        .resume = start_afresh,
        .begin = begin,
    };
    arrivals_attach(&forward->arrivals, &stages);
    return arena_copy(arena, &stages, sizeof stages);
}
