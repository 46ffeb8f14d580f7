// Groups a model's rows into jobs: some source spans, and every run of rows that they feed.
#pragma once

#include "core/stream/stages.h"

struct rows {
    const struct tensor *tensor;
    int64_t first;
    int64_t count;
    const void *subject; // if a stage observes them
    bool is_consumed;
};

struct job {
    const struct span *spans; // none touches another
    size_t span_count;
    uint64_t bytes; // of the spans
    const struct rows *runs;
    size_t run_count;
    size_t stage;
};

struct job_list {
    struct job *jobs; // by stage, then in source order
    size_t count;
    uint64_t bytes;
    int64_t chunk_values;
    uint64_t usual_job_bytes;
    bool is_remote;
};

// Stages before `first_stage` observe nothing.
struct job_list jobs_plan(struct arena *arena, const struct stream *stream, size_t first_stage);
