#include "calibrate/runtime/footprint.h"

#include <ggml-backend-impl.h>
#include <llama.h>
#include <string.h>

#include "calibrate/runtime/backends.h"
#include "calibrate/runtime/capture.h"
#include "calibrate/runtime/isolation.h"

#define MOST_SECONDS 300

struct request {
    const struct layout *layout;
    uint32_t tokens;
};

// ggml's buffer types take no pointer of ours, and the child process does nothing else.
static struct {
    ggml_backend_buffer_t (*allocate)(ggml_backend_buffer_type_t type, size_t size);
    struct arena *arena;
    ggml_backend_buffer_t *buffers; // NULL once freed
    size_t count;
} allocations;

static void note_freed(ggml_backend_buffer_t buffer) {
    for (size_t index = 0; index < allocations.count; index++) {
        allocations.buffers[index] =
            allocations.buffers[index] == buffer ? NULL : allocations.buffers[index];
    }
}

static ggml_backend_buffer_t note_allocated(ggml_backend_buffer_type_t type, size_t size) {
    ggml_backend_buffer_t buffer = allocations.allocate(type, size);
    if (buffer != NULL) {
        buffer->iface.free_buffer = note_freed;
        *arena_push(allocations.arena, allocations.buffers, allocations.count) = buffer;
    }
    return buffer;
}

static bool count_buffers(struct context *context, const void *user, FILE *out) {
    const struct request *request = user;
    struct llama_model *model = load_header(context, request->layout->files);
    if (model == NULL) {
        return false;
    }
    allocations.arena = context->arena;
    allocations.allocate = ggml_backend_cpu_buffer_type()->iface.alloc_buffer;
    ggml_backend_cpu_buffer_type()->iface.alloc_buffer = note_allocated;

    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_ctx = request->tokens;
    parameters.n_seq_max = FOOTPRINT_SEQUENCES;
    parameters.kv_unified = true;
    parameters.swa_full = false;
    parameters.n_threads = parameters.n_threads_batch = 1;
    if (llama_init_from_model(model, parameters) == NULL) {
        return fail_as_libllama_says(context->error);
    }
    struct footprint footprint = {0};
    for (size_t index = 0; index < allocations.count; index++) {
        const struct ggml_backend_buffer *buffer = allocations.buffers[index];
        if (buffer != NULL && buffer->usage == GGML_BACKEND_BUFFER_USAGE_COMPUTE) {
            footprint.compute_bytes += buffer->size;
        } else if (buffer != NULL) {
            footprint.cache_bytes += buffer->size;
        }
    }
    fwrite(&footprint, sizeof footprint, 1, out);
    return true;
}

bool footprint_measure(struct context *context, const struct layout *layout, uint32_t tokens,
                       struct footprint *footprint) {
    backends_start();
    struct isolated isolated = {count_buffers, &(struct request){layout, tokens}, MOST_SECONDS, 0};
    struct text result;
    bool has_crashed = false;
    if (!run_isolated(context, &isolated, &result, &has_crashed)) {
        return false;
    }
    memcpy(footprint, result.data, sizeof *footprint);
    return true;
}
