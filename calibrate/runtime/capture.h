// The half of graph.h that runs in an isolated process. What it writes:
//
//   capture_header | ggml_tensor, each | the tokens | the inputs' data, each aligned to 16 | places
//
// A pointer to a tensor holds that tensor's number, from 1. `data` holds an offset from the tokens.
// So does a place: there is one for each chunk and input, and it is 0 for an input of zeros.
#pragma once

#include <stdio.h>

#include "calibrate/runtime/graph.h"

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

// It rewires ggml for good, so its process must end afterwards.
bool capture_graph(struct context *context, const void *request, FILE *out);
