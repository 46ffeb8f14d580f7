// The memory that llama.cpp needs beside a model's weights.
//
// It depends on sliding windows, latent attention, recurrent state and much else that changes with
// every release. So there is no formula here: libllama opens a context on the model's header, in a
// child process and with buffers that take no memory, and their sizes are added up.
#pragma once

#include "gguf/layout.h"

// llama-server's default.
#define FOOTPRINT_SEQUENCES 4

struct footprint {
    uint64_t cache_bytes;   // keys and values in F16, recurrent state, and the last logits
    uint64_t compute_bytes; // for a batch of 512 tokens, with all of their logits
};

// `tokens` is the length of a context that all sequences share. FAULT_INPUT means that llama.cpp
// cannot run the model, and says why.
bool footprint_measure(struct context *context, const struct layout *layout, uint32_t tokens,
                       struct footprint *footprint);
