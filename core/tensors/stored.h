// The first layer of a tensor: how its elements lie in a source. Elements are numbered in row-major
// order of `shape`, whatever the encoding does with them.
#pragma once

#include "core/sources/bytes.h"
#include "core/tensors/types.h"

#define STORED_MAX_RANK 8
#define STORED_MAX_SPANS 12

// A range of a source.
struct span {
    struct bytes *bytes;
    uint64_t offset;
    uint64_t size;
};

// The spans behind some elements. An encoding adds them in the same order on every call.
struct span_list {
    struct span spans[STORED_MAX_SPANS];
    size_t count;
};

void span_list_add(struct span_list *list, struct bytes *bytes, uint64_t offset, uint64_t size);

// Joins, in place, the spans that touch or overlap. Returns how many are left.
size_t spans_merge(struct span *spans, size_t count);

// Spans that have been read into memory.
struct fetched {
    const struct span *spans;
    const uint8_t *const *data; // of each span
    size_t count;
};

// Where a byte that `needs` asked for now lies. It may have any alignment.
const uint8_t *fetched_at(const struct fetched *fetched, const struct bytes *bytes,
                          uint64_t offset);

struct stored;

// An encoding may be built on other stored tensors (weights and their scales; a base and a LoRA
// pair) and call their encodings. These functions run on many threads, allocate nothing and cannot
// fail: shapes are checked when the tensor is made.
struct encoding {
    const char *name;
    // Adds the spans that hold the elements [first, first + count), and so of any part of them.
    // They may be wider than needed: chunks that share most of their spans are fetched together.
    void (*needs)(const struct stored *stored, int64_t first, int64_t count,
                  struct span_list *list);
    // Writes any run of elements as floats.
    void (*decode)(const struct stored *stored, const struct fetched *fetched, int64_t first,
                   int64_t count, float *values);
    // Writes a run of whole blocks of `stored->type`. Needed only if there is such a type.
    void (*copy_blocks)(const struct stored *stored, const struct fetched *fetched, int64_t first,
                        int64_t count, void *blocks);
};

struct stored {
    const char *name; // in its source
    int rank;
    int64_t shape[STORED_MAX_RANK]; // slowest first, as checkpoints give it
    const struct encoding *encoding;
    const struct type *type; // the GGUF type that holds these values exactly, or NULL
    struct bytes *bytes;     // where the (main) data starts
    uint64_t offset;
    const void *details; // the encoding's own
};

// Consecutive blocks of `stored->type`, starting at `offset`.
extern const struct encoding plain_encoding;

int64_t stored_count(const struct stored *stored);

// Reads and decodes elements now, for the small reads that planning makes.
bool stored_read(const struct stored *stored, int64_t first, int64_t count, float *values,
                 struct error *error);
