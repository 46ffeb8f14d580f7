// Groups a model's rows into jobs: some source spans, and every run of rows that they feed.
#pragma once

#include "core/stream/stream.h"
#include "core/support/numbers.h"

struct rows {
    const struct tensor *tensor;
    int64_t first;
    int64_t count;
};

struct job {
    const struct span *spans; // none touches another
    size_t span_count;
    uint64_t bytes; // of the spans
    const struct rows *runs;
    size_t run_count;
};

struct job_list {
    struct job *jobs; // in source order
    size_t count;
    uint64_t bytes;
    int64_t chunk_values;
    uint64_t usual_job_bytes;
    bool is_remote;
};

// The most that one read asks for. A larger span is read in slices, side by side.
#define LARGEST_READ (8 * MEBIBYTE)

// About how many values a chunk of the tensor holds.
int64_t stream_chunk_values(const struct stream *stream, const struct tensor *tensor);

struct job_list jobs_plan(struct arena *arena, const struct stream *stream);
