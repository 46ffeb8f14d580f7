// A model is larger than memory, its source may be slow to answer, and every core should be busy.
// So the rows are planned as jobs (jobs.h), and threads take the next piece of work under one lock.
//
// A job is opened when its bytes fit the budget. Its reads are handed out one by one, then its
// chunks; the last chunk closes it. Workers do both for a local source, so that a chunk is encoded
// by the core that has it in cache. A remote source gets threads that only read.
//
// With stages (stages.h), what holds up the next stage goes first: beginning it, observing, and
// reading. Consuming waits, and so fills the time in which one thread begins a stage.
//
// Jobs open in the order of their stages, so the budget is never held by jobs that wait for one
// that cannot open.
#include "core/stream/stream.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/stream/flow.h"
#include "core/stream/gather.h"
#include "core/support/numbers.h"
#include "core/system/system.h"

#define REMOTE_READERS 16
// Source bytes in memory at once, which is also what a killed run must read again.
#define LEAST_BUDGET (80 * MEBIBYTE)
// Chunks are observed in small pieces, so that all threads share a stage's last one.
#define OBSERVED_VALUES ((int64_t)1 << 18)
#define OBSERVED_ROW_MULTIPLE 48
// For each thread: takes about as long to encode as a stage takes to begin.
#define BACKLOG_BYTES (6 * MEBIBYTE)

static void fail_flow(struct flow *flow, const struct error *error) {
    if (!flow->has_failed) {
        flow->has_failed = true;
        *flow->context->error = *error;
    }
    pthread_cond_broadcast(&flow->changed);
}

// Also moves the cursor past runs that have no such use.
static bool has_chunk(struct open_job *open, enum use use) {
    for (size_t *run = &open->cursors[use].run; *run < open->job->run_count; ++*run) {
        const struct rows *rows = &open->job->runs[*run];
        if (use == OBSERVING ? rows->subject != NULL : rows->is_consumed) {
            return true;
        }
    }
    return false;
}

static bool is_handed_out(struct open_job *open) {
    return !has_chunk(open, OBSERVING) && !has_chunk(open, CONSUMING);
}

static bool hand_over(const struct stream *stream, struct worker *worker, struct scratch *gathered,
                      const struct open_job *open, struct rows rows, enum use use) {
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
    return (use == OBSERVING ? stream->stages->observe(rows.subject, worker, &chunk)
                             : stream->consume(stream->user, worker, &chunk)) ||
           fail_within(worker->error, "%s: tensor %s", stream->model->name, rows.tensor->name);
}

// The link to the first ready job that has a chunk left for this use, or NULL.
static struct open_job **find_chunk(struct flow *flow, enum use use) {
    for (struct open_job **place = &flow->ready; *place != NULL; place = &(*place)->next) {
        if ((*place)->job->stage < flow->begun_count && has_chunk(*place, use)) {
            return place;
        }
    }
    return NULL;
}

static struct rows take_chunk(const struct flow *flow, struct open_job *open, enum use use) {
    struct cursor *cursor = &open->cursors[use];
    struct rows rows = open->job->runs[cursor->run];
    int64_t columns = rows.tensor->shape[0];
    int64_t most_rows =
        use == OBSERVING ? (int64_t)round_up(OBSERVED_VALUES / columns + 1, OBSERVED_ROW_MULTIPLE)
                         : MAX(flow->list.chunk_values / columns, flow->stream->least_rows);
    int64_t left = rows.count - cursor->row;
    rows.first += cursor->row;
    rows.count = MIN(MAX(most_rows, (int64_t)1), left);
    *cursor = rows.count == left ? (struct cursor){cursor->run + 1, 0}
                                 : (struct cursor){cursor->run, cursor->row + rows.count};
    return rows;
}

static bool work_on_chunk(struct flow *flow, struct open_job **place, enum use use,
                          struct worker *worker, struct scratch *gathered) {
    struct open_job *open = *place;
    struct rows rows = take_chunk(flow, open, use);
    if (is_handed_out(open)) {
        *place = open->next;
    }
    open->busy++;

    pthread_mutex_unlock(&flow->lock);
    bool ok = hand_over(flow->stream, worker, gathered, open, rows, use);
    pthread_mutex_lock(&flow->lock);

    if (ok && use == OBSERVING) {
        flow->unobserved_rows[open->job->stage] -= rows.count;
    }
    if (ok && --open->busy == 0 && is_handed_out(open)) {
        close_job(flow, open);
    }
    return ok;
}

static bool can_begin_stage(const struct flow *flow) {
    return flow->begun_count < flow->stage_count && !flow->is_beginning &&
           (flow->begun_count == 0 || flow->unobserved_rows[flow->begun_count - 1] == 0);
}

static bool begin_stage(struct flow *flow, struct error *error) {
    const struct stages *stages = flow->stream->stages;
    size_t stage = flow->begun_count;
    flow->is_beginning = true;
    pthread_mutex_unlock(&flow->lock);
    bool ok = stages->begin(stages->user, stage, error) ||
              fail_within(error, "%s", flow->stream->model->name);
    pthread_mutex_lock(&flow->lock);
    flow->is_beginning = false;
    flow->begun_count += ok;
    pthread_cond_broadcast(&flow->changed);
    return ok;
}

// Whether to read on and leave chunks unconsumed, for the other threads while one begins a stage.
static bool needs_backlog(const struct flow *flow) {
    uint64_t backlog = MAX(BACKLOG_BYTES, flow->list.usual_job_bytes) * (flow->stream->threads - 1);
    return flow->begun_count < flow->stage_count && flow->held_bytes < backlog;
}

// Does the most pressing piece of work that this thread can do, or waits for one.
static bool take_step(struct flow *flow, struct worker *worker, struct scratch *gathered,
                      struct error *error) {
    bool reads = (worker == NULL || !flow->has_readers) && can_read(flow);
    if (worker != NULL) {
        if (can_begin_stage(flow)) {
            return begin_stage(flow, error);
        }
        struct open_job **place = find_chunk(flow, OBSERVING);
        if (place != NULL) {
            return work_on_chunk(flow, place, OBSERVING, worker, gathered);
        }
        place = reads && needs_backlog(flow) ? NULL : find_chunk(flow, CONSUMING);
        if (place != NULL) {
            return work_on_chunk(flow, place, CONSUMING, worker, gathered);
        }
    }
    if (reads) {
        return read_one(flow, error);
    }
    pthread_cond_wait(&flow->changed, &flow->lock);
    return true;
}

// One thread's whole life. A thread without a `worker` only reads.
static void work(struct flow *flow, struct worker *worker, struct error *error) {
    struct scratch gathered = {0};
    pthread_mutex_lock(&flow->lock);
    bool ok = worker == NULL || worker->queue != NULL;
    while (ok && !flow->has_failed &&
           (flow->closed_count < flow->list.count || flow->begun_count < flow->stage_count)) {
        ok =
            keep_going(flow->context->listener, error) && take_step(flow, worker, &gathered, error);
    }
    if (!ok) {
        fail_flow(flow, error);
    }
    pthread_mutex_unlock(&flow->lock);
    free(gathered.data);
}

static void *run_reader(void *flow) {
    struct error error = {0};
    work(flow, NULL, &error);
    return NULL;
}

static void run_worker(struct flow *flow, int index) {
    struct error error = {0};
    struct worker worker = {index, queue_open(flow->stream->device, &error), &error, {{0}}};
    work(flow, &worker, &error);
    worker_close(&worker);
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

static void plan_flow(struct flow *flow) {
    const struct stream *stream = flow->stream;
    const struct stages *stages = stream->stages;
    flow->stage_count = stages == NULL ? 1 : stages->count;
    flow->begun_count = stages == NULL ? 1 : stages->resume(stages->user);
    flow->list = jobs_plan(flow->arena, stream, flow->begun_count);
    flow->budget = MAX(LEAST_BUDGET, (stream->threads + 2) * flow->list.usual_job_bytes);
    flow->unobserved_rows = arena_new(flow->arena, int64_t, flow->stage_count);
    for (size_t index = 0; stages != NULL && index < stages->observation_count; index++) {
        const struct observation *seen = &stages->observations[index];
        flow->unobserved_rows[seen->stage] += seen->stage >= flow->begun_count ? seen->rows : 0;
    }
}

bool stream_run(struct context *context, const struct stream *stream) {
    struct flow flow = {
        .stream = stream,
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .arena = arena_create_scratch(context->arena),
    };
    plan_flow(&flow);
    system_trim_heap(); // planning a large model leaves many freed headers on the heap
    if (flow.list.count > 0 || stream->stages != NULL) {
        run_threads(&flow);
    }
    for (size_t index = 0; index < flow.all_count; index++) {
        free(flow.all[index]->buffer.data);
    }
    arena_destroy(flow.arena);
    return !flow.has_failed && check_sources_unchanged(stream->model, context->error);
}
