// Streams a model's values, as chunks of whole rows, to a consumer that runs on many threads.
// Each source byte is read about once, and memory does not grow with the model. The order is the
// source's, within each stage if there are stages.
#pragma once

#include "core/backends/device.h"
#include "core/tensors/model.h"

struct chunk {
    const struct tensor *tensor;
    int64_t first_row;
    int64_t rows;
    const struct type *type; // tensor_exact_type(tensor)
    const void *data;        // aligned to the type's elements; valid during the call
};

// Reports NaN or infinity among the chunk's values. Always returns false.
bool chunk_fail_not_finite(const struct chunk *chunk, struct error *error);

struct scratch {
    void *data;
    size_t size;
};

// Makes room for `size` bytes, aligned to 64; the old content is lost. The owner frees `data`.
void *scratch_reserve(struct scratch *scratch, size_t size, struct error *error);

// What one thread works with.
struct worker {
    int index; // below the stream's `threads`
    struct queue *queue;
    struct error *error;
    struct scratch scratch[4];
};

// Memory that the worker keeps from chunk to chunk, aligned to 64 bytes; its content is undefined.
// A consumer may use the slots 0 to 3. NULL, with the worker's error set, if memory runs out.
void *worker_scratch(struct worker *worker, int slot, size_t size);

// Closes its queue, if it has one, and frees its memory.
void worker_close(struct worker *worker);

struct stages;

struct stream {
    const struct model *model;
    struct device *device;
    int threads;
    int64_t chunk_values; // about how many a chunk holds; 0 for what suits the device and source
    int64_t least_rows;   // optional: a chunk holds this many, if its tensor does
    const struct stages *stages; // optional

    void *user;
    // Optional: whether these rows are wanted. Called while planning, on the calling thread.
    bool (*wants)(void *user, const struct tensor *tensor, int64_t first_row, int64_t rows);
    // Called for each wanted chunk, in any order. An error gains the tensor's name.
    bool (*consume)(void *user, struct worker *worker, const struct chunk *chunk);
    // Optional: source bytes finished and in all. Called from any thread, one call at a time.
    void (*progress)(void *progress_user, uint64_t done, uint64_t total);
    void *progress_user;
};

// Returns when every chunk is consumed, or at the first error. Fails if a source changed meanwhile.
bool stream_run(struct context *context, const struct stream *stream);

#define MOST_THREADS 1024

// One thread for each processor that this process may use.
int stream_default_threads(void);
