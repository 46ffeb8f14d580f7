// layer_logits MODEL.gguf OUT TEXT: runs three chunks of the text in small pieces, half of their
// state on disk. Prints the last chunk's tokens, and writes its result as raw floats.
#include <stdio.h>

#include "calibrate/layers/segment.h"
#include "cli/program.h"
#include "core/support/numbers.h"
#include "run/open.h"

#define CHUNK_TOKENS 32
#define CHUNKS 3
#define PIECE_POSITIONS 11

static bool load_chunk(void *user, struct worker *worker, const struct chunk *chunk) {
    struct replica *replica = user;
    bool ok =
        replica_weight(replica, chunk->tensor) == NULL || replica_set_rows(replica, worker, chunk);
    for (size_t index = 0; ok && index < replica->cuts->lookup_count; index++) {
        ok = replica->cuts->lookups[index]->table != chunk->tensor ||
             replica_set_table(replica, index, chunk, worker->error);
    }
    return ok;
}

static bool load(struct context *context, struct replica *replica, struct device *device) {
    const struct model *model = replica->cuts->model;
    bool ok = true;
    for (size_t index = 0; ok && index < model->tensor_count; index++) {
        const struct tensor *weight = &model->tensors[index];
        ok = replica->cuts->weights[index].first == NO_POSITION ||
             replica_hold(replica, weight, tensor_exact_type(weight), context->error);
    }
    for (size_t index = 0; ok && index < replica->cuts->lookup_count; index++) {
        ok = replica_hold_table(replica, index, context->error);
    }
    struct stream stream = {model, device, 1, .user = replica, .consume = load_chunk};
    return ok && stream_run(context, &stream);
}

// Every other piece stops short of its end, so that the next one repeats some of it.
static struct segment *run_pieces(struct context *context, struct replica *replica) {
    const struct cuts *cuts = replica->cuts;
    struct ggml_tensor *result = &cuts->graph->tensors[cuts->result];
    struct segment *segment = NULL;
    for (size_t end = 0; end <= cuts->result;) {
        end = MIN(end + PIECE_POSITIONS, cuts->result + 1);
        size_t next_cut = end % 2 == 0 ? end : cuts_narrowest(cuts, replica->cut, end);
        struct segment_request request = {end, &result, end > cuts->result, next_cut};
        replica->engine->host_room = end % 2 == 0 ? UINT32_MAX : 0;
        segment = segment_open(context->arena, replica, &request, context->error);
        for (int64_t chunk = 0; segment != NULL && chunk < cuts->graph->chunk_count; chunk++) {
            segment = segment_run(segment, chunk, context->error) ? segment : NULL;
        }
        if (segment == NULL) {
            return NULL;
        }
        segment_finish(segment);
        replica_drop_weights(replica);
    }
    return segment;
}

static bool run(struct program *program, void *user) {
    (void)user;
    struct context *context = program->context;
    const char **words = program->arguments.items;
    struct model *model = arena_new(context->arena, struct model, 1);
    struct graph *graph = arena_new(context->arena, struct graph, 1);
    struct text text = text_of(words[2]);
    struct corpus corpus = {&text, 1, false, CHUNK_TOKENS, 0};
    struct sample sample = {&corpus, .most_tokens = CHUNKS * CHUNK_TOKENS};
    struct layout layout;
    struct device *device = device_open(context, "cpu", NULL);
    if (!open_gguf(context, words[0], model) || !graph_lay_out(context, model, &layout) ||
        !graph_describe(context, &layout, &sample, graph)) {
        return false;
    }
    struct engine *engine = engine_open(context, "auto", device, 1);
    engine->spill_path = words[1];
    struct replica *replica =
        replica_new(context->arena, cuts_find(context->arena, model, graph, NULL), engine, NULL);
    struct segment *last = load(context, replica, device) ? run_pieces(context, replica) : NULL;
    FILE *out = last == NULL ? NULL : fopen(words[1], "wb");
    if (out == NULL) {
        return false;
    }
    const struct ggml_tensor *result = segment_result(last, 0);
    void *floats = arena_array(context->arena, ggml_nbytes(result), 1);
    ggml_backend_tensor_get(result, floats, 0, ggml_nbytes(result));
    fwrite(floats, 1, ggml_nbytes(result), out);
    for (int64_t index = 0; index < graph->token_count; index++) {
        printf("%d\n", graph->tokens[(graph->chunk_count - 1) * graph->token_count + index]);
    }
    return fclose(out) == 0;
}

int main(int argc, char **argv) {
    const struct command command = {
        .name = "layer_logits", .usage = "MODEL.gguf OUT TEXT", .summary = ""};
    return program_main(&command, argc, argv, run, NULL);
}
