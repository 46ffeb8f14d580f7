// Bytes that wait between layers: on the GPU if there is room, or else in memory, or else on disk.
#pragma once

#include "calibrate/layers/engine.h"

// Zeroed, it is closed.
struct store {
    uint64_t size;
    ggml_backend_buffer_t buffer; // or NULL
    uint64_t *room;               // the engine's, that the buffer counts against
    const char *place;            // a path beside which the file lies
    FILE *file;                   // or NULL
};

// Whether a store of that size would lie where the engine computes.
bool store_fits(const struct engine *engine, uint64_t size);

// With `is_for_host`, it is kept off the GPU, since it will be read in small pieces.
bool store_open(struct engine *engine, uint64_t size, bool is_for_host, struct store *store,
                struct error *error);
void store_close(struct store *store);

// Both are safe on many threads.
bool store_read(const struct store *store, uint64_t offset, size_t size, void *out,
                struct error *error);
bool store_write(const struct store *store, uint64_t offset, size_t size, const void *data,
                 struct error *error);

// Copies all of a tensor's memory to or from the store. `passage` is for one that is on a GPU.
bool store_save(const struct store *store, uint64_t offset, const struct ggml_tensor *tensor,
                struct scratch *passage, struct error *error);
bool store_load(const struct store *store, uint64_t offset, struct ggml_tensor *tensor,
                struct scratch *passage, struct error *error);
