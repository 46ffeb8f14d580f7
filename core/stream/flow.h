// What a stream's threads share; for stream.c and reading.c alone. Functions here are called with
// the flow's lock held, and let go of it while they wait or work.
#pragma once

#include <pthread.h>

#include "core/stream/jobs.h"

enum use {
    OBSERVING,
    CONSUMING,
    USE_END
};

// The next rows of a job to be handed out.
struct cursor {
    size_t run;
    int64_t row; // in that run
};

struct open_job {
    struct open_job *next; // in the list of ready jobs, or of spare ones
    const struct job *job;
    struct scratch buffer; // the spans' addresses, then their bytes
    size_t next_span;
    uint64_t next_offset; // in that span
    struct cursor cursors[USE_END];
    int busy; // reads or chunks that are handed out and not finished
};

struct flow {
    const struct stream *stream;
    struct context *context;
    struct job_list list;
    uint64_t budget;
    bool has_readers;

    pthread_mutex_t lock; // guards all below, and the context's error
    pthread_cond_t changed;
    bool has_failed;
    size_t stage_count; // one, if the stream has no stages
    size_t begun_count;
    bool is_beginning;
    int64_t *unobserved_rows; // by stage
    size_t opened_count;
    size_t closed_count;
    size_t announced_count;
    uint64_t announced_bytes;
    uint64_t opened_bytes;
    uint64_t closed_bytes;
    uint64_t held_bytes;      // the buffers of open jobs, which may be larger than the jobs
    uint64_t spare_bytes;     // those kept for later jobs
    struct open_job *filling; // has reads left to hand out
    struct open_job *ready;   // have chunks left to hand out
    struct open_job *spare;
    struct open_job **all;
    size_t all_count;
    struct arena *arena;
};

static inline uint8_t **span_addresses(const struct open_job *open) {
    return open->buffer.data;
}

// Whether a read is left to hand out, or the next job fits the budget.
bool can_read(const struct flow *flow);

// Makes one read. A job whose last read this is becomes ready.
bool read_one(struct flow *flow, struct error *error);

// Gives a finished job's memory back to the budget.
void close_job(struct flow *flow, struct open_job *open);
