#include "calibrate/runtime/graph.h"

#include "calibrate/runtime/backends.h"
#include "calibrate/runtime/capture.h"
#include "calibrate/runtime/isolation.h"

#define MOST_SECONDS 300

bool graph_lay_out(struct context *context, const struct model *model, struct layout *layout) {
    struct plan *plan = arena_new(context->arena, struct plan, 1);
    *plan = plan_copy(context->arena, model);
    for (size_t index = 0; index < plan->tensor_count; index++) {
        struct planned_tensor *tensor = &plan->tensors[index];
        tensor->type = tensor->type->kind == KIND_OPAQUE ? tensor->type : type_of(TYPE_F32);
    }
    return gguf_lay_out(context, plan, model->name, &(struct layout_options){0}, layout);
}

static struct ggml_tensor *tensor_at(const struct graph *graph, const void *number) {
    return number == NULL ? NULL : &graph->tensors[(uintptr_t)number - 1];
}

// Turns the numbers of capture.h back into pointers, in place.
static void unpack(struct arena *arena, struct text packed, struct graph *graph) {
    const struct capture_header *header = (const void *)packed.data;
    graph->tensors = (void *)(header + 1);
    graph->count = header->tensor_count;
    graph->token_count = (int64_t)header->token_count;
    char *data = (char *)(graph->tensors + graph->count);
    graph->tokens = (const void *)data;
    graph->chunk_count = (int64_t)header->chunk_count;
    graph->places = (const void *)(data + header->places);
    graph->input_numbers = arena_new(arena, size_t, graph->count);
    graph->input_count = 0;
    for (struct ggml_tensor *tensor = graph->tensors; tensor < graph->tensors + graph->count;
         tensor++) {
        tensor->view_src = tensor_at(graph, tensor->view_src);
        for (int index = 0; index < GGML_MAX_SRC; index++) {
            tensor->src[index] = tensor_at(graph, tensor->src[index]);
        }
        tensor->data = tensor->data == NULL ? NULL : data + (uintptr_t)tensor->data;
        graph->input_numbers[tensor - graph->tensors] = graph->input_count;
        graph->input_count += is_graph_input(tensor);
    }
}

const void *graph_leaf_data(const struct graph *graph, const struct ggml_tensor *leaf,
                            int64_t chunk) {
    if (!is_graph_input(leaf)) {
        return leaf->data;
    }
    uint64_t place =
        graph->places[chunk * graph->input_count + graph->input_numbers[leaf - graph->tensors]];
    return place == 0 ? NULL : (const char *)graph->tokens + place;
}

bool graph_describe(struct context *context, const struct layout *layout,
                    const struct sample *sample, struct graph *graph) {
    backends_start();
    struct capture_request request = {layout, *sample};
    struct isolated isolated = {capture_graph, &request, MOST_SECONDS, 0};
    struct text packed;
    bool has_crashed = false;
    bool ok = run_isolated(context, &isolated, &packed, &has_crashed);
    // llama.cpp's tokenizers crash on a character that the vocabulary cannot spell.
    if (!ok && has_crashed && sample->may_be_random) {
        request.sample.body = NULL;
        ok = run_isolated(context, &isolated, &packed, &has_crashed);
    }
    if (ok) {
        unpack(context->arena, packed, graph);
    }
    return ok;
}
