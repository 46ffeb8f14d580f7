// runtime.h for a build without libllama's headers. No runtime opens, so nothing else is called.
#include "calibrate/runtime.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

bool runtime_is_available(struct error *error) {
    return fail(error, FAULT_SYSTEM,
                "running a model needs libllama, and this build has none; install llama.cpp with "
                "its headers (conda-forge's llama.cpp, or its own `cmake --install`), then run "
                "`make LLAMA_PREFIX=FOLDER`");
}

struct runtime *runtime_open(struct context *context, const char *path,
                             const struct runtime_options *options) {
    runtime_is_available(context->error);
    return NULL;
}

int64_t runtime_vocabulary(const struct runtime *runtime) {
    return 0;
}

int64_t runtime_chunk_tokens(const struct runtime *runtime) {
    return 0;
}

bool runtime_tokenize(struct context *context, const struct runtime *runtime, struct text text,
                      bool reads_special, struct tokens *tokens) {
    return runtime_is_available(context->error);
}

const float *runtime_run(struct runtime *runtime, struct tokens chunk, int64_t first_wanted,
                         struct error *error) {
    runtime_is_available(error);
    return NULL;
}

bool runtime_uses(const struct runtime *runtime, const char *weight) {
    return false;
}

void runtime_replace(struct runtime *runtime, const char *weight, const void *data) {
}

// NOLINTEND(misc-unused-parameters)
