// The half of graph.h that runs in an isolated process. What it writes:
//
//   capture_header | ggml_tensor, each | the tokens | the inputs' data, each aligned to 16 | places
//
// A pointer to a tensor holds that tensor's number, from 1. `data` holds an offset from the tokens.
// So does a place: there is one for each chunk and input, and it is 0 for an input of zeros.
#pragma once

#include <stdio.h>

#include "calibrate/runtime/sample.h"
#include "gguf/layout.h"

struct capture_header {
    uint64_t tensor_count;
    uint64_t token_count; // of one chunk
    uint64_t chunk_count;
    uint64_t places; // their offset from the tokens
};

struct capture_request {
    const struct layout *layout;
    struct sample sample;
};

// These rewire ggml for good, so their process must end afterwards.

// A model whose weights and buffers take no memory.
struct llama_model *load_header(struct context *context, const struct file_layout *file);
bool fail_as_libllama_says(struct error *error);

bool capture_graph(struct context *context, const void *request, FILE *out);
