// libllama knows how to run each architecture, but only by loading a file and computing. So it is
// given a sparse file that holds the header alone, and a CPU back end that copies each graph down
// where it would have computed it. No page of weights or of caches is ever touched, so a model of
// any size is described in the memory that its vocabulary takes.
#include "calibrate/runtime/capture.h"

#include <ggml-backend-impl.h>
#include <ggml-impl.h>
#include <llama.h>
#include <unistd.h>

#include "calibrate/runtime/nodes.h"
#include "core/support/numbers.h"
#include "core/system/system.h"

// libllama copies an encoder's result into an input of the decoder. This finds it there.
static const char encoder_mark[16] = "encoder's result";

// ggml's back ends take no pointer of ours, and this process does nothing else.
static struct {
    struct arena *arena;
    struct ggml_tensor *tensors;
    size_t count;
    struct map numbers; // by the addresses in the current graph
    struct map weights; // their names
    size_t encoder_result;
    bool is_encoding;
    int64_t first_output;
    const struct ggml_tensor *first; // the first chunk's tensors, once it is done
    size_t first_count;
    FILE *data;
    char *saved; // what `data` holds, as of its last flush
    size_t saved_size;
    char complaint[512]; // libllama's first error

    ggml_backend_t (*open_backend)(ggml_backend_dev_t device, const char *parameters);
    void *(*find_function)(ggml_backend_reg_t registry, const char *name);
} capture;

static void take_log(enum ggml_log_level level, const char *text, void *user) {
    (void)user;
    // Each line starts with the name of a function, and one may quote another.
    const char *loading = strstr(text, "error loading model: ");
    const char *colon = strstr(loading == NULL ? text : loading, ": ");
    text = colon == NULL ? text : colon + 2;
    if (level == GGML_LOG_LEVEL_ERROR && capture.complaint[0] == '\0') {
        snprintf(capture.complaint, sizeof capture.complaint, "%.*s", (int)strcspn(text, "\n"),
                 text);
    }
}

static void *as_pointer(size_t number) {
    return (void *)number; // NOLINT(performance-no-int-to-ptr): capture.h says why
}

static void *save_data(const void *data, size_t size) {
    static const char padding[16];
    size_t offset = (size_t)ftell(capture.data);
    fwrite(data, 1, size, capture.data);
    fwrite(padding, 1, round_up(size, sizeof padding) - size, capture.data);
    return as_pointer(offset);
}

static bool holds_input(const struct ggml_tensor *leaf) {
    const char *data = leaf->data;
    size_t size = ggml_nbytes(leaf);
    return data != NULL && size > 0 && (data[0] != 0 || memcmp(data, data + 1, size - 1) != 0);
}

// Masks and positions are the same in every chunk, and are kept once.
static void *save_input(const struct ggml_tensor *leaf) {
    size_t size = ggml_nbytes(leaf);
    if (capture.count < capture.first_count) {
        const struct ggml_tensor *first = &capture.first[capture.count];
        fflush(capture.data);
        if (first->data != NULL && ggml_nbytes(first) == size &&
            memcmp(capture.saved + (uintptr_t)first->data, leaf->data, size) == 0) {
            return first->data;
        }
    }
    return save_data(leaf->data, size);
}

static size_t copy_tensor(const struct ggml_tensor *tensor) {
    struct text key = {(const char *)&tensor, sizeof tensor};
    size_t number = tensor == NULL ? 0 : map_get(&capture.numbers, key);
    if (number != MAP_ABSENT) {
        return number;
    }
    struct ggml_tensor copy = *tensor;
    copy.buffer = copy.data = copy.extra = NULL;
    copy.view_src = as_pointer(copy_tensor(tensor->view_src));
    for (int index = 0; index < GGML_MAX_SRC; index++) {
        const struct ggml_tensor *input = tensor->src[index];
        // A cast names itself as its last input.
        copy.src[index] = as_pointer(input == tensor ? capture.count + 1 : copy_tensor(input));
    }
    bool is_weight = map_get(&capture.weights, text_of(tensor->name)) != MAP_ABSENT &&
                     (tensor->flags & GGML_TENSOR_FLAG_INPUT) == 0;
    if (tensor->op == GGML_OP_NONE && tensor->view_src == NULL && !is_weight &&
        (capture.first == NULL || is_graph_input(tensor)) && holds_input(tensor)) {
        if (!capture.is_encoding && ggml_nbytes(tensor) >= sizeof encoder_mark &&
            memcmp(tensor->data, encoder_mark, sizeof encoder_mark) == 0) {
            copy.op = GGML_OP_VIEW;
            copy.view_src = copy.src[0] = as_pointer(capture.encoder_result);
        } else {
            copy.data = save_input(tensor);
        }
    }
    *arena_push(capture.arena, capture.tensors, capture.count) = copy;
    key.data = arena_copy(capture.arena, key.data, key.size);
    map_put(capture.arena, &capture.numbers, key, capture.count);
    return capture.count;
}

static enum ggml_status copy_graph(ggml_backend_t backend, struct ggml_cgraph *graph) {
    (void)backend;
    capture.numbers = (struct map){0};
    struct ggml_tensor *result = NULL;
    for (int index = 0; index < graph->n_nodes; index++) {
        if ((graph->nodes[index]->flags & GGML_TENSOR_FLAG_COMPUTE) != 0) {
            result = graph->nodes[index];
            copy_tensor(result);
        }
    }
    if (capture.is_encoding && result != NULL && ggml_nbytes(result) >= sizeof encoder_mark) {
        memcpy(result->data, encoder_mark, sizeof encoder_mark);
        capture.encoder_result = copy_tensor(result->view_src != NULL ? result->view_src : result);
    }
    return GGML_STATUS_SUCCESS;
}

static ggml_backend_t open_backend(ggml_backend_dev_t device, const char *parameters) {
    ggml_backend_t backend = capture.open_backend(device, parameters);
    backend->iface.graph_compute = copy_graph;
    return backend;
}

static bool always(void) {
    return true;
}

// libllama reads all of a mapped file ahead, unless it takes the machine for one with NUMA.
static void *find_function(ggml_backend_reg_t registry, const char *name) {
    return equals(name, "ggml_backend_cpu_is_numa") ? (void *)always
                                                    : capture.find_function(registry, name);
}

static void leave_as_zeros(ggml_backend_buffer_t buffer, uint8_t value) {
    (void)buffer;
    (void)value;
}

// The logits are large, and hold nothing. An encoder's result holds only its mark.
static void get_start(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor, void *data,
                      size_t offset, size_t size) {
    (void)buffer;
    memcpy(data, (const char *)tensor->data + offset, MIN(size, sizeof encoder_mark));
}

static ggml_backend_buffer_t reserve_buffer(ggml_backend_buffer_type_t type, size_t size) {
    void *pages = system_reserve_pages(size);
    if (pages == NULL) {
        return NULL;
    }
    ggml_backend_buffer_t buffer = ggml_backend_cpu_buffer_from_ptr(pages, size);
    buffer->buft = type;
    buffer->iface.clear = leave_as_zeros;
    buffer->iface.get_tensor = get_start;
    return buffer;
}

static void rewire_ggml(void) {
    llama_log_set(take_log, NULL);
    ggml_backend_dev_t device = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    capture.open_backend = device->iface.init_backend;
    device->iface.init_backend = open_backend;
    capture.find_function = device->reg->iface.get_proc_address;
    device->reg->iface.get_proc_address = find_function;
    ggml_backend_cpu_buffer_type()->iface.alloc_buffer = reserve_buffer;
}

// Limits on memory and on files differ between machines, and a model's bytes must not.
bool fail_as_libllama_says(struct error *error) {
    bool lacks_memory = strstr(capture.complaint, "mmap failed") != NULL ||
                        strstr(capture.complaint, "to allocate") != NULL;
    return fail(error, lacks_memory ? FAULT_SYSTEM : FAULT_INPUT, "%s",
                capture.complaint[0] == '\0' ? "llama.cpp does not run it" : capture.complaint);
}

struct llama_model *load_header(struct context *context, const struct file_layout *file) {
    struct error *error = context->error;
    rewire_ggml();
    int descriptor = system_anonymous_file();
    FILE *sparse = descriptor < 0 ? NULL : fdopen(descriptor, "w+");
    if (sparse == NULL || fwrite(file->header.data, file->header.size, 1, sparse) != 1 ||
        fseek(sparse, 0, SEEK_SET) != 0 || ftruncate(descriptor, (off_t)file->size) != 0) {
        error_set_errno(error, "cannot make a sparse file of %s", size_text(file->size).text);
        error->fault = FAULT_SYSTEM;
        return NULL;
    }
    struct llama_model_params parameters = llama_model_default_params();
    parameters.devices = arena_new(context->arena, ggml_backend_dev_t, 1);
    parameters.n_gpu_layers = 0;
    parameters.load_mode = LLAMA_LOAD_MODE_MMAP;
    parameters.lazy_mode = LLAMA_LAZY_MODE_OFF;
    parameters.use_extra_bufts = false;
    struct llama_model *model = llama_model_load_from_file_ptr(sparse, parameters);
    return model != NULL || fail_as_libllama_says(error) ? model : NULL;
}

static bool process(struct llama_context *state, enum llama_process_type type,
                    const int32_t *tokens, int32_t count) {
    struct llama_batch_ext *batch = llama_batch_ext_init(state);
    for (int32_t position = 0; position < count; position++) {
        llama_batch_ext_add_token(batch, 0, tokens[position]);
        llama_batch_ext_set_pos(batch, position, &position);
        // The last layer is spared a token that gives no logits.
        llama_batch_ext_set_output_logits(batch, position, position >= capture.first_output);
    }
    capture.is_encoding = type == LLAMA_PROCESS_TYPE_ENCODE;
    bool ok = llama_process(state, type, batch) == 0;
    llama_batch_ext_free(batch);
    return ok;
}

static struct llama_context *open_state(struct llama_model *model, bool pools, int64_t count) {
    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_ctx = parameters.n_batch = parameters.n_ubatch = (uint32_t)count;
    parameters.n_threads = parameters.n_threads_batch = 1;
    parameters.type_k = parameters.type_v = GGML_TYPE_F32;
    parameters.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
    parameters.embeddings = pools;
    parameters.op_offload = false;
    return llama_init_from_model(model, parameters);
}

static bool describe(struct llama_context *state, int32_t *tokens, int32_t count) {
    const struct llama_model *model = llama_get_model(state);
    if (llama_model_has_encoder(model)) {
        if (!process(state, LLAMA_PROCESS_TYPE_ENCODE, tokens, count)) {
            return false;
        }
        // The decoder is shown the same text, one token late, as in training.
        memmove(tokens + 1, tokens, (count - 1) * sizeof *tokens);
        llama_token start = llama_model_decoder_start_token(model);
        tokens[0] = start != LLAMA_TOKEN_NULL ? start : tokens[0];
    }
    return !llama_model_has_decoder(model) ||
           process(state, LLAMA_PROCESS_TYPE_DECODE, tokens, count);
}

static bool is_like_first(void) {
    bool is_like = capture.count == capture.first_count;
    for (size_t index = 0; is_like && index < capture.count; index++) {
        is_like = ggml_are_same_shape(&capture.tensors[index], &capture.first[index]);
    }
    return is_like;
}

// Leaves the first chunk's tensors, and returns the offset of the places; or 0 on failure.
static uint64_t describe_chunks(struct context *context, struct llama_context *state,
                                struct chunks chunks) {
    uint64_t *places = NULL;
    size_t place_count = 0;
    for (int64_t chunk = 0; chunk < chunks.count; chunk++) {
        capture.arena = chunk == 0 ? context->arena : arena_create_scratch(context->arena);
        capture.tensors = NULL;
        capture.count = 0;
        llama_memory_clear(llama_get_memory(state), false);
        if (!describe(state, chunks.tokens + chunk * chunks.chunk_tokens,
                      (int32_t)chunks.chunk_tokens)) {
            return fail_as_libllama_says(context->error);
        }
        if (chunk == 0) {
            capture.first = capture.tensors;
            capture.first_count = capture.count;
        } else if (!is_like_first()) {
            return fail(context->error, FAULT_INPUT, "its graph changes with the text");
        }
        for (size_t index = 0; index < capture.count; index++) {
            if (is_graph_input(&capture.first[index])) {
                *arena_push(context->arena, places, place_count) =
                    (uintptr_t)capture.tensors[index].data;
            }
        }
        arena_destroy(chunk == 0 ? NULL : capture.arena);
    }
    *arena_push(context->arena, places, place_count) = 0;
    return (uintptr_t)save_data(places, place_count * sizeof *places);
}

bool capture_graph(struct context *context, const void *user, FILE *out) {
    const struct capture_request *request = user;
    const struct plan *plan = request->layout->plan;
    capture.arena = context->arena;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        map_put(capture.arena, &capture.weights, text_of(plan->tensors[index].name), index);
    }
    struct llama_model *model = load_header(context, request->layout->files);
    if (model == NULL) {
        return false;
    }
    struct chunks chunks = sample_tokenize(capture.arena, model, &request->sample);
    if (chunks.count == 0) {
        return request->sample.may_be_random
                   ? fail(context->error, FAULT_INPUT, "it has no vocabulary")
                   : fail(
                         context->error, FAULT_USAGE,
                         "the calibration text has too few tokens for one chunk; use a longer one");
    }
    capture.first_output = request->sample.first_output;
    capture.data = open_memstream(&capture.saved, &capture.saved_size);
    save_data(chunks.tokens, chunks.count * chunks.chunk_tokens * sizeof *chunks.tokens);

    int64_t pooling = 0;
    struct model keys = {.metadata = plan->metadata};
    value_integer(model_architecture_value(&keys, "pooling_type"), 0, &pooling);
    capture.complaint[0] = '\0';
    struct llama_context *state = open_state(model, pooling > 0, chunks.chunk_tokens);
    if (state == NULL) {
        return fail_as_libllama_says(context->error);
    }
    uint64_t places = describe_chunks(context, state, chunks);
    if (places == 0) {
        return false;
    }
    fclose(capture.data);
    struct capture_header header = {capture.first_count, chunks.chunk_tokens, chunks.count, places};
    fwrite(&header, sizeof header, 1, out);
    fwrite(capture.first, sizeof *capture.first, capture.first_count, out);
    fwrite(capture.saved, 1, capture.saved_size, out);
    return true;
}
