#include "calibrate/runtime/runtime.h"

#include <inttypes.h>
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calibrate/runtime/backends.h"
#include "core/stream/stream.h"
#include "core/support/numbers.h"

// A tied matrix may be loaded twice, for two devices.
#define MOST_COPIES 2

struct weight {
    struct ggml_tensor *copies[MOST_COPIES];
    void *own_data[MOST_COPIES]; // while it is replaced
};

struct runtime {
    struct arena *arena;
    const struct listener *listener;
    const char *path;
    struct runtime_options options;
    struct llama_model *model;
    const struct llama_vocab *vocab;
    struct llama_context *state;
    struct llama_batch_ext *batch;
    char complaint[1024]; // libllama's first error

    struct weight *weights;
    size_t weight_count;
    struct map weight_index;
    struct arena *replaced; // a device's own data, while it holds other data

    void *subject; // of the product that is being computed
    struct scratch vectors, routes, gathered;
    struct error *error; // of the run
    bool has_failed;
};

// libllama has one log for the whole process. This is the runtime that a thread has open.
static _Thread_local struct runtime *listening;

static void take_log(enum ggml_log_level level, const char *text, void *user) {
    (void)user;
    struct runtime *runtime = listening;
    int length = (int)strcspn(text, "\n");
    if (runtime != NULL && level == GGML_LOG_LEVEL_ERROR && runtime->complaint[0] == '\0') {
        snprintf(runtime->complaint, sizeof runtime->complaint, ": %.*s", length, text);
    }
    if (runtime != NULL && (level == GGML_LOG_LEVEL_ERROR || level == GGML_LOG_LEVEL_WARN)) {
        note(runtime->listener, NOTE_DETAIL, "libllama: %.*s", length, text);
    }
}

static void remember_weight(struct runtime *runtime, struct ggml_tensor *tensor) {
    size_t index = map_get(&runtime->weight_index, text_of(tensor->name));
    if (index == MAP_ABSENT) {
        index = runtime->weight_count;
        map_put(runtime->arena, &runtime->weight_index, text_of(tensor->name), index);
        arena_push(runtime->arena, runtime->weights, runtime->weight_count)->copies[0] = tensor;
    } else if (runtime->weights[index].copies[0] != tensor) {
        runtime->weights[index].copies[1] = tensor;
    }
}

// The tensor's bytes in this process's memory, or NULL.
static const char *bytes_of(struct runtime *runtime, const struct ggml_tensor *tensor,
                            struct scratch *scratch) {
    if (ggml_backend_buffer_is_host(tensor->buffer)) {
        return tensor->data;
    }
    size_t size = ggml_nbytes(tensor);
    if (scratch_reserve(scratch, size, runtime->error) != NULL) {
        ggml_backend_tensor_get(tensor, scratch->data, 0, size);
    }
    return scratch->data;
}

// Copies out the vectors that meet one matrix, and returns how many there are. Experts are chosen
// by `routes`, [tokens][experts used]; a plain stack is spread over the vectors' outer axes.
static int64_t gather(const struct ggml_tensor *node, const char *vectors, const char *routes,
                      int64_t matrix, float *gathered) {
    const struct ggml_tensor *weight = node->src[0];
    const struct ggml_tensor *input = node->src[1];
    int64_t count = 0;
    for (int64_t outer = 0; outer < node->ne[2] * node->ne[3]; outer++) {
        int64_t i2 = outer % node->ne[2];
        int64_t i3 = outer / node->ne[2];
        int64_t met =
            i3 * weight->ne[3] / node->ne[3] * weight->ne[2] + i2 * weight->ne[2] / node->ne[2];
        for (int64_t i1 = 0; i1 < node->ne[1]; i1++) {
            if (routes != NULL) {
                met = *(const int32_t *)(routes + i2 * node->src[2]->nb[1] +
                                         i1 * node->src[2]->nb[0]);
            }
            if (met == matrix) {
                size_t at =
                    i1 % input->ne[1] * input->nb[1] + i2 * input->nb[2] + i3 * input->nb[3];
                memcpy(gathered + count++ * input->ne[0], vectors + at,
                       input->ne[0] * sizeof(float));
            }
        }
    }
    return count;
}

static bool show_product(struct runtime *runtime, const struct ggml_tensor *node) {
    const struct observer *observer = runtime->options.observer;
    const struct ggml_tensor *weight = node->src[0];
    bool is_routed = node->op == GGML_OP_MUL_MAT_ID;
    const char *vectors = bytes_of(runtime, node->src[1], &runtime->vectors);
    const char *routes = is_routed ? bytes_of(runtime, node->src[2], &runtime->routes) : NULL;
    size_t most = weight->ne[0] * node->ne[1] * node->ne[2] * node->ne[3] * sizeof(float);
    float *gathered = scratch_reserve(&runtime->gathered, most, runtime->error);
    if (vectors == NULL || (is_routed && routes == NULL) || gathered == NULL) {
        return false;
    }
    for (int64_t matrix = 0; matrix < weight->ne[2] * weight->ne[3]; matrix++) {
        int64_t count = gather(node, vectors, routes, matrix, gathered);
        if (count > 0) {
            observer->take(observer->user, runtime->subject, matrix, gathered, count);
        }
    }
    return true;
}

// Called before each node, to ask whether it is wanted, and again after one that is.
static bool visit(struct ggml_tensor *node, bool is_asking, void *user) {
    struct runtime *runtime = user;
    if (!is_asking) {
        runtime->has_failed = runtime->has_failed || !show_product(runtime, node);
        return true;
    }
    bool is_product = node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID;
    if ((!is_product && node->op != GGML_OP_GET_ROWS) || node->src[0]->op != GGML_OP_NONE ||
        !ends_with(node->src[0]->name, "weight")) {
        return false;
    }
    remember_weight(runtime, node->src[0]);
    const struct observer *observer = runtime->options.observer;
    if (!is_product || observer->wants == NULL || node->src[1]->type != GGML_TYPE_F32 ||
        node->src[1]->nb[0] != sizeof(float)) {
        return false;
    }
    struct product product = {node->src[0]->name, node->src[1], node->src[2]};
    runtime->subject = observer->wants(observer->user, &product);
    return runtime->subject != NULL;
}

static void close_runtime(void *resource) {
    struct runtime *runtime = resource;
    listening = NULL;
    if (runtime->state != NULL) {
        llama_batch_ext_free(runtime->batch);
        llama_free(runtime->state);
    }
    if (runtime->model != NULL) {
        llama_model_free(runtime->model);
    }
    arena_destroy(runtime->replaced);
    free(runtime->vectors.data);
    free(runtime->routes.data);
    free(runtime->gathered.data);
}

static bool load_model(struct runtime *runtime, struct error *error) {
    struct llama_model_params parameters = llama_model_default_params();
    if (!runtime->options.uses_gpu) {
        parameters.devices = arena_new(runtime->arena, ggml_backend_dev_t, 1);
        parameters.n_gpu_layers = 0;
    }
    // Repacked weights could not be replaced.
    parameters.use_extra_bufts = runtime->options.observer == NULL;
    runtime->model = llama_model_load_from_file(runtime->path, parameters);
    if (runtime->model == NULL) {
        return fail(error, FAULT_INPUT, "%s: libllama cannot load it%s%s", runtime->path,
                    runtime->complaint,
                    strstr(runtime->complaint, "allocate") != NULL ? "; try --device cpu" : "");
    }
    runtime->vocab = llama_model_get_vocab(runtime->model);
    return llama_vocab_type(runtime->vocab) != LLAMA_VOCAB_TYPE_NONE ||
           fail(error, FAULT_INPUT, "%s: has no tokenizer, so it cannot read a text",
                runtime->path);
}

static bool start_model(struct runtime *runtime, struct error *error) {
    struct runtime_options *options = &runtime->options;
    int64_t trained = llama_model_n_ctx_train(runtime->model);
    options->chunk_tokens =
        trained > 0 ? MIN(options->chunk_tokens, trained) : options->chunk_tokens;
    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_ctx = parameters.n_batch = (uint32_t)options->chunk_tokens;
    parameters.n_threads = parameters.n_threads_batch = options->threads;
    if (options->observer != NULL) {
        parameters.cb_eval = visit;
        parameters.cb_eval_user_data = runtime;
        // Otherwise the graph would show passing copies of the weights that a GPU has no room for.
        parameters.op_offload = false;
    }
    runtime->state = llama_init_from_model(runtime->model, parameters);
    if (runtime->state == NULL) {
        return fail(error, FAULT_SYSTEM, "%s: libllama cannot start it%s; try --device cpu",
                    runtime->path, runtime->complaint);
    }
    runtime->batch = llama_batch_ext_init(runtime->state);
    return (llama_get_memory(runtime->state) != NULL && !llama_model_has_encoder(runtime->model)) ||
           fail(error, FAULT_INPUT,
                "%s: is an encoder, and only a model that predicts the next token can be measured",
                runtime->path);
}

struct runtime *runtime_open(struct context *context, const char *path,
                             const struct runtime_options *options) {
    struct runtime *runtime = arena_new(context->arena, struct runtime, 1);
    *runtime = (struct runtime){
        .arena = context->arena, .listener = context->listener, .path = path, .options = *options};
    arena_defer(context->arena, close_runtime, runtime);
    (options->uses_gpu ? backends_start_gpu : backends_start)();
    listening = runtime;
    llama_log_set(take_log, NULL);
    return load_model(runtime, context->error) && start_model(runtime, context->error) ? runtime
                                                                                       : NULL;
}

int64_t runtime_vocabulary(const struct runtime *runtime) {
    return llama_vocab_n_tokens(runtime->vocab);
}

int64_t runtime_chunk_tokens(const struct runtime *runtime) {
    return runtime->options.chunk_tokens;
}

bool runtime_tokenize(struct context *context, const struct runtime *runtime, struct text text,
                      bool reads_special, struct tokens *tokens) {
    // A first guess is nearly always enough; otherwise libllama says how much room it needs.
    int32_t count = -(int32_t)(text.size / 2 + 16);
    for (int attempt = 0; attempt < 2 && count < 0 && count != INT32_MIN; attempt++) {
        int32_t *items = arena_new(context->arena, int32_t, (size_t)-count);
        count = llama_tokenize(runtime->vocab, text.data, (int32_t)text.size, items, -count, true,
                               reads_special);
        *tokens = (struct tokens){items, count};
    }
    return count >= 0 || fail(context->error, FAULT_INPUT, "libllama cannot tokenize the text");
}

const float *runtime_run(struct runtime *runtime, struct tokens chunk, int64_t first_wanted,
                         struct error *error) {
    struct llama_batch_ext *batch = runtime->batch;
    if (!keep_going(runtime->listener, error)) {
        return NULL;
    }
    llama_batch_ext_clear(batch);
    for (int32_t position = 0; position < chunk.count; position++) {
        bool is_start = position == 0 && llama_vocab_get_add_bos(runtime->vocab);
        llama_batch_ext_add_token(
            batch, 0, is_start ? llama_vocab_bos(runtime->vocab) : chunk.items[position]);
        llama_batch_ext_set_pos(batch, position, &position);
        llama_batch_ext_set_output_logits(batch, position, position >= first_wanted);
    }
    runtime->error = error;
    llama_memory_clear(llama_get_memory(runtime->state), true);
    const float *logits = llama_process(runtime->state, LLAMA_PROCESS_TYPE_DECODE, batch) == 0
                              ? llama_get_logits(runtime->state)
                              : NULL;
    if (logits == NULL) {
        error_set(error, FAULT_SYSTEM, "%s: libllama cannot run it%s", runtime->path,
                  runtime->complaint);
    }
    return runtime->has_failed ? NULL : logits;
}

bool runtime_uses(const struct runtime *runtime, const char *weight) {
    return map_get(&runtime->weight_index, text_of(weight)) != MAP_ABSENT;
}

// A mapped file cannot be written to, so there the tensor is pointed at the new data instead.
void runtime_replace(struct runtime *runtime, const char *name, const void *data) {
    struct weight *weight = &runtime->weights[map_get(&runtime->weight_index, text_of(name))];
    if (data != NULL) {
        arena_destroy(runtime->replaced);
        runtime->replaced = arena_create_scratch(runtime->arena);
    }
    for (int copy = 0; copy < MOST_COPIES && weight->copies[copy] != NULL; copy++) {
        struct ggml_tensor *tensor = weight->copies[copy];
        void **own = &weight->own_data[copy];
        size_t size = ggml_nbytes(tensor);
        if (ggml_backend_buffer_is_host(tensor->buffer)) {
            *own = data != NULL ? tensor->data : *own;
            tensor->data = data != NULL ? (void *)data : *own;
            continue;
        }
        if (data != NULL) {
            *own = arena_array(runtime->replaced, size, 1);
            ggml_backend_tensor_get(tensor, *own, 0, size);
        }
        ggml_backend_tensor_set(tensor, data != NULL ? data : *own, 0, size);
    }
}
