// A job is opened when its bytes fit the budget. Its reads are handed out one by one, then its
// chunks; the last chunk closes it. Workers do both for a local source, so that a chunk is encoded
// by the core that has it in cache. A remote source gets threads that only read.
#include "core/stream/stream.h"

#include <malloc.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/stream/gather.h"
#include "core/stream/jobs.h"
#include "core/support/numbers.h"

#define REMOTE_READERS 16
// Source bytes in memory at once, which is also what a killed run must read again.
#define LEAST_BUDGET (80 * MEBIBYTE)
#define READ_AHEAD (64 * MEBIBYTE)
// A larger span is read in slices, side by side.
#define LARGEST_READ (8 * MEBIBYTE)
#define SPAN_ALIGNMENT 64

struct open_job {
    struct open_job *next; // in the list of ready jobs, or of spare ones
    const struct job *job;
    struct scratch buffer; // the spans' addresses, then their bytes
    size_t next_span;
    uint64_t next_offset; // in that span
    size_t next_run;
    int64_t next_row; // in that run
    int busy;         // reads or chunks that are handed out and not finished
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

static void fail_flow(struct flow *flow, const struct error *error) {
    if (!flow->has_failed) {
        flow->has_failed = true;
        *flow->context->error = *error;
    }
    pthread_cond_broadcast(&flow->changed);
}

static uint8_t **span_addresses(const struct open_job *open) {
    return open->buffer.data;
}

static void drop_buffer(struct open_job *open) {
    free(open->buffer.data);
    open->buffer = (struct scratch){0};
}

static void drop_spares_beyond_budget(struct flow *flow) {
    for (struct open_job *spare = flow->spare;
         spare != NULL && flow->held_bytes + flow->spare_bytes > flow->budget;
         spare = spare->next) {
        flow->spare_bytes -= spare->buffer.size;
        drop_buffer(spare);
    }
}

static struct open_job *open_next_job(struct flow *flow, struct error *error) {
    struct open_job *open = flow->spare;
    if (open == NULL) {
        open = arena_new(flow->arena, struct open_job, 1);
        *arena_push(flow->arena, flow->all, flow->all_count) = open;
    }
    flow->spare = open->next;
    flow->spare_bytes -= open->buffer.size;
    const struct job *job = &flow->list.jobs[flow->opened_count++];
    flow->opened_bytes += job->bytes;
    *open = (struct open_job){.job = job, .buffer = open->buffer};

    size_t used = round_up(job->span_count * sizeof(uint8_t *), SPAN_ALIGNMENT);
    uint8_t *memory =
        scratch_reserve(&open->buffer, used + job->bytes + job->span_count * SPAN_ALIGNMENT, error);
    if (memory == NULL) {
        return NULL;
    }
    flow->held_bytes += open->buffer.size;
    drop_spares_beyond_budget(flow);
    for (size_t index = 0; index < job->span_count; index++) {
        span_addresses(open)[index] = memory + used;
        used += round_up(job->spans[index].size, SPAN_ALIGNMENT);
    }
    return open;
}

static void close_job(struct flow *flow, struct open_job *open) {
    flow->closed_count++;
    flow->closed_bytes += open->job->bytes;
    flow->held_bytes -= open->buffer.size;
    if (open->buffer.size > 3 * flow->list.usual_job_bytes) {
        drop_buffer(open);
    }
    flow->spare_bytes += open->buffer.size;
    open->next = flow->spare;
    flow->spare = open;
    if (flow->stream->progress != NULL) {
        flow->stream->progress(flow->stream->progress_user, flow->closed_bytes, flow->list.bytes);
    }
    pthread_cond_broadcast(&flow->changed);
}

static bool can_read(const struct flow *flow) {
    if (flow->filling != NULL || flow->opened_count == flow->list.count) {
        return flow->filling != NULL;
    }
    uint64_t held = flow->held_bytes;
    const struct job *job = &flow->list.jobs[flow->opened_count];
    // A chunk that `least_rows` has made large may pass the budget, so that no thread is left idle.
    bool is_one_chunk = job->run_count == 1 && job->runs->count <= flow->stream->least_rows;
    bool has_idle_thread = flow->opened_count - flow->closed_count < (size_t)flow->stream->threads;
    return held == 0 || held + job->bytes <= flow->budget || (is_one_chunk && has_idle_thread);
}

// Tells the disk of the jobs from `first` up to `end`, so that it works while the workers do.
static void announce(const struct job *first, const struct job *end) {
    for (const struct job *job = first; job < end; job++) {
        for (const struct span *span = job->spans; span < job->spans + job->span_count; span++) {
            if (span->bytes->methods->will_read != NULL) {
                span->bytes->methods->will_read(span->bytes, span->offset, span->size);
            }
        }
    }
}

// Called with the lock held, as is `consume_one`; each lets go of it while it works.
static bool read_one(struct flow *flow, struct error *error) {
    if (flow->filling == NULL && (flow->filling = open_next_job(flow, error)) == NULL) {
        return false;
    }
    struct open_job *open = flow->filling;
    struct span slice = {0};
    uint8_t *target = NULL;
    if (open->job->span_count > 0) {
        const struct span *span = &open->job->spans[open->next_span];
        uint64_t left = span->size - open->next_offset;
        slice = (struct span){span->bytes, span->offset + open->next_offset,
                              LESSER(left, LARGEST_READ)};
        target = span_addresses(open)[open->next_span] + open->next_offset;
        open->next_span += slice.size == left;
        open->next_offset = slice.size == left ? 0 : open->next_offset + slice.size;
    }
    if (open->next_span == open->job->span_count) {
        flow->filling = NULL;
    }
    const struct job *unannounced = &flow->list.jobs[flow->announced_count];
    while (flow->announced_count < flow->list.count &&
           flow->announced_bytes < flow->opened_bytes + READ_AHEAD) {
        flow->announced_bytes += flow->list.jobs[flow->announced_count++].bytes;
    }
    const struct job *announced_end = &flow->list.jobs[flow->announced_count];
    open->busy++;

    pthread_mutex_unlock(&flow->lock);
    announce(unannounced, announced_end);
    bool ok = target == NULL || bytes_read(slice.bytes, slice.offset, slice.size, target, error);
    pthread_mutex_lock(&flow->lock);

    if (ok && --open->busy == 0 && open != flow->filling) {
        struct open_job **place = &flow->ready;
        while (flow->has_readers && *place != NULL) {
            place = &(*place)->next;
        }
        open->next = *place;
        *place = open;
        pthread_cond_broadcast(&flow->changed);
    }
    return ok;
}

static bool consume_rows(const struct stream *stream, struct worker *worker,
                         struct scratch *gathered, const struct open_job *open, struct rows rows) {
    struct fetched fetched = {open->job->spans, (const uint8_t *const *)span_addresses(open),
                              open->job->span_count};
    const struct type *type = tensor_exact_type(rows.tensor);
    struct chunk chunk = {rows.tensor, rows.first, rows.count, type,
                          rows_in_place(rows.tensor, type, &fetched, rows.first, rows.count)};
    if (chunk.data == NULL) {
        uint64_t size = type_bytes(type, rows.count * rows.tensor->shape[0]);
        chunk.data = scratch_reserve(gathered, size, worker->error);
        if (chunk.data == NULL) {
            return false;
        }
        rows_gather(rows.tensor, type, &fetched, rows.first, rows.count, gathered->data);
    }
    return stream->consume(stream->user, worker, &chunk) ||
           fail_within(worker->error, "%s: tensor %s", stream->model->name, rows.tensor->name);
}

static bool consume_one(struct flow *flow, struct worker *worker, struct scratch *gathered) {
    struct open_job *open = flow->ready;
    const struct rows *run = &open->job->runs[open->next_run];
    int64_t most_rows =
        GREATER(flow->list.chunk_values / run->tensor->shape[0], flow->stream->least_rows);
    struct rows rows = {run->tensor, run->first + open->next_row,
                        LESSER(GREATER(most_rows, (int64_t)1), run->count - open->next_row)};
    open->next_row += rows.count;
    if (open->next_row == run->count) {
        open->next_run++;
        open->next_row = 0;
    }
    if (open->next_run == open->job->run_count) {
        flow->ready = open->next;
    }
    open->busy++;

    pthread_mutex_unlock(&flow->lock);
    bool ok = consume_rows(flow->stream, worker, gathered, open, rows);
    pthread_mutex_lock(&flow->lock);

    if (ok && --open->busy == 0 && open->next_run == open->job->run_count) {
        close_job(flow, open);
    }
    return ok;
}

// One thread's whole life. A thread without a `worker` only reads.
static void take_turns(struct flow *flow, struct worker *worker, struct error *error) {
    struct scratch gathered = {0};
    pthread_mutex_lock(&flow->lock);
    bool ok = worker == NULL || worker->queue != NULL;
    while (ok && !flow->has_failed && flow->closed_count < flow->list.count) {
        if (!keep_going(flow->context->listener, error)) {
            ok = false;
        } else if (worker != NULL && flow->ready != NULL) {
            ok = consume_one(flow, worker, &gathered);
        } else if ((worker == NULL || !flow->has_readers) && can_read(flow)) {
            ok = read_one(flow, error);
        } else {
            pthread_cond_wait(&flow->changed, &flow->lock);
        }
    }
    if (!ok) {
        fail_flow(flow, error);
    }
    pthread_mutex_unlock(&flow->lock);
    free(gathered.data);
}

static void *run_reader(void *flow) {
    struct error error = {0};
    take_turns(flow, NULL, &error);
    return NULL;
}

static void run_worker(struct flow *flow, int index) {
    struct error error = {0};
    struct worker worker = {index, queue_open(flow->stream->device, &error), &error, {{0}}};
    take_turns(flow, &worker, &error);
    if (worker.queue != NULL) {
        queue_close(worker.queue);
    }
    for (size_t slot = 0; slot < COUNT_OF(worker.scratch); slot++) {
        free(worker.scratch[slot].data);
    }
}

static void run_threads(struct flow *flow) {
    pthread_t readers[REMOTE_READERS];
    int reader_count = 0;
    pthread_mutex_lock(&flow->lock);
    while (flow->list.is_remote && reader_count < REMOTE_READERS &&
           pthread_create(&readers[reader_count], NULL, run_reader, flow) == 0) {
        reader_count++;
    }
    flow->has_readers = reader_count > 0;
    pthread_mutex_unlock(&flow->lock);

#pragma omp parallel num_threads(flow->stream->threads)
    run_worker(flow, omp_get_thread_num());

    for (int index = 0; index < reader_count; index++) {
        pthread_join(readers[index], NULL);
    }
}

static bool check_sources_unchanged(const struct model *model, struct error *error) {
    for (size_t index = 0; index < model->source_count; index++) {
        struct bytes *source = model->sources[index];
        if (source->methods->check_unchanged != NULL &&
            !source->methods->check_unchanged(source, error)) {
            return false;
        }
    }
    return true;
}

bool stream_run(struct context *context, const struct stream *stream) {
    struct flow flow = {
        .stream = stream,
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .arena = arena_create_scratch(context->arena),
    };
    flow.list = jobs_plan(flow.arena, stream);
    flow.budget = GREATER(LEAST_BUDGET, (stream->threads + 2) * flow.list.usual_job_bytes);
#ifdef __GLIBC__
    malloc_trim(0); // planning a large model leaves many freed headers on the heap
#endif
    if (flow.list.count > 0) {
        run_threads(&flow);
    }
    for (size_t index = 0; index < flow.all_count; index++) {
        free(flow.all[index]->buffer.data);
    }
    arena_destroy(flow.arena);
    return !flow.has_failed && check_sources_unchanged(stream->model, context->error);
}
