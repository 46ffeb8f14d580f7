// Brings jobs' bytes into memory, in order and within the budget.
#include <stdlib.h>

#include "core/stream/flow.h"
#include "core/support/numbers.h"

#define READ_AHEAD (64 * MEBIBYTE)
// A larger span is read in slices, side by side.
#define LARGEST_READ (8 * MEBIBYTE)
#define SPAN_ALIGNMENT 64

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

void close_job(struct flow *flow, struct open_job *open) {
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

bool can_read(const struct flow *flow) {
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

bool read_one(struct flow *flow, struct error *error) {
    if (flow->filling == NULL && (flow->filling = open_next_job(flow, error)) == NULL) {
        return false;
    }
    struct open_job *open = flow->filling;
    struct span slice = {0};
    uint8_t *target = NULL;
    if (open->job->span_count > 0) {
        const struct span *span = &open->job->spans[open->next_span];
        uint64_t left = span->size - open->next_offset;
        slice =
            (struct span){span->bytes, span->offset + open->next_offset, MIN(left, LARGEST_READ)};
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
