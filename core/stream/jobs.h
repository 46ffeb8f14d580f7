// Groups a model's rows into jobs: some source spans, and every run of rows that they feed.
#pragma once

#include "core/stream/stream.h"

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

struct job_list jobs_plan(struct arena *arena, const struct stream *stream);
