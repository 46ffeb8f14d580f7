// The functions of libllama and libggml that we call, as members of one struct.
#pragma once

#include <llama.h>

#include "core/support/context.h"

// clang-format off
#define EACH_LLAMA_FUNCTION(X) \
    X(llama_backend_init) X(llama_log_set) X(llama_model_default_params) \
    X(llama_model_load_from_file) X(llama_model_free) X(llama_model_get_vocab) \
    X(llama_model_has_encoder) X(llama_model_n_ctx_train) X(llama_vocab_n_tokens) \
    X(llama_vocab_type) X(llama_vocab_bos) X(llama_vocab_get_add_bos) X(llama_tokenize) \
    X(llama_context_default_params) X(llama_init_from_model) X(llama_free) X(llama_get_memory) \
    X(llama_memory_clear) X(llama_decode) X(llama_get_logits) \
    X(ggml_backend_dev_count) X(ggml_backend_load_all) X(ggml_backend_load_all_from_path) \
    X(ggml_backend_buffer_is_host) X(ggml_backend_tensor_get) X(ggml_backend_tensor_set) \
    X(ggml_nbytes)
// clang-format on

#define LLAMA_MEMBER(name) __typeof__(name) *(name);
struct llama {
    EACH_LLAMA_FUNCTION(LLAMA_MEMBER)
};

// Opens the library and finds the functions. Starts nothing.
bool llama_find(struct llama *llama, struct error *error);

// Starts libllama's back ends, unless that is done.
void llama_start(const struct llama *llama);
