// The half of graph.h that runs in an isolated process. What it writes:
//
//   capture_header | ggml_tensor, each | the tokens | the inputs' data, each aligned to 16
//
// A pointer to a tensor holds that tensor's number, from 1. `data` holds an offset from the tokens.
#pragma once

#include <stdio.h>

#include "calibrate/runtime/graph.h"

struct capture_header {
    uint64_t tensor_count;
    uint64_t token_count;
};

struct capture_request {
    const struct layout *layout;
    struct sample sample;
};

// It rewires ggml for good, so its process must end afterwards.
bool capture_graph(struct context *context, const void *request, FILE *out);
