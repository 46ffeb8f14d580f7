// A model's logits on every chunk of a text, with one layer of it in memory at a time.
//
// The graph is cut into pieces of one layer each, or less where a layer would not fit. Each piece
// is a stage of a stream (core/stream/stages.h): the stage observes the piece's weights into
// memory, and the next one begins by running the piece on all chunks and letting the weights go. So
// each weight is read once, however long the text, and the same stream may consume it for something
// else. Weights keep their own types, so a quantized product is the one that llama.cpp computes.
#pragma once

#include "calibrate/runtime/sample.h"
#include "core/stream/stages.h"

// Of the last `positions` tokens of one chunk.
struct logits {
    const float *values; // [positions][vocabulary]
    int64_t chunk;
    int64_t positions;
    int64_t vocabulary;
};

// Is given each chunk's logits in order, on any one thread.
struct logits_sink {
    bool (*take)(void *user, const struct logits *logits, struct error *error);
    void *user;
};

struct forward_options {
    const char *device_name; // as --device spells it
    struct device *device;
    int threads;
    const char *spill_path; // state that memory has no room for goes to nameless files beside this
};

struct forward;

// Reads no weights, and fails as `graph_describe` does. The model must outlive the result.
struct forward *forward_open(struct context *context, const struct model *model,
                             const struct sample *sample);

struct chunks forward_chunks(const struct forward *forward);

// For one stream of the model. What the run holds is given back with this context's arena.
const struct stages *forward_stages(struct context *context, struct forward *forward,
                                    const struct forward_options *options, struct logits_sink sink);
