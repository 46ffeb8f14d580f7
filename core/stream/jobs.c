#include "core/stream/jobs.h"

#include <stdlib.h>
#include <string.h>

#include "core/stream/gather.h"
#include "core/support/numbers.h"

// Long enough to hide a request's latency, short enough that many fit in memory at once.
#define REMOTE_JOB_BYTES (4 * MEBIBYTE)
// Runs that share a little of their source join one job up to this size.
#define SHARING_JOB_BYTES (32 * MEBIBYTE)
#define MOST_SHARED_SPANS 64

// Rows, keyed by where most of their source lies.
struct keyed_rows {
    struct rows rows;
    size_t stage;
    size_t source; // numbered in order of first use
    uint64_t offset;
};

struct span_set {
    struct span *spans;
    size_t count;
    size_t capacity;
};

struct planner {
    struct arena *arena;
    struct arena *scratch;
    const struct stream *stream;
    struct job_list list;
    struct keyed_rows *runs;
    size_t run_count;
    struct map source_numbers;
};

static void span_set_add(struct arena *arena, struct span_set *set, const struct span *spans,
                         size_t count) {
    if (count == 0) {
        return;
    }
    if (set->count + count > set->capacity) {
        set->capacity = 2 * (set->count + count);
        struct span *grown = arena_new(arena, struct span, set->capacity);
        if (set->count > 0) {
            memcpy(grown, set->spans, set->count * sizeof *grown);
        }
        set->spans = grown;
    }
    memcpy(set->spans + set->count, spans, count * sizeof *spans);
    set->count = spans_merge(set->spans, set->count + count);
}

static uint64_t span_set_bytes(const struct span_set *set) {
    uint64_t bytes = 0;
    for (size_t index = 0; index < set->count; index++) {
        bytes += set->spans[index].size;
    }
    return bytes;
}

static void find_spans(struct arena *arena, struct rows rows, struct span_set *set) {
    set->count = 0;
    struct part_walk walk;
    part_walk_start(&walk, rows.tensor, rows.first, rows.count);
    for (const struct view *part; (part = part_walk_next(&walk)) != NULL;) {
        if (part->stored != NULL) {
            struct span_list list = {0};
            part->stored->encoding->needs(part->stored, part->offset, view_reach(part), &list);
            span_set_add(arena, set, list.spans, list.count);
        }
    }
}

// The fewest values after which a view never returns to what it has passed: one head of a rotary
// permutation, one matrix of a transpose. Runs that end there share no source.
static int64_t view_granule(struct view view) {
    view = view_simplify(view);
    for (int axis = 0; axis < view.rank; axis++) {
        struct view step = view_slice(view, axis, 0, 1);
        if (view.stride[axis] < view_reach(&step) && view.stored != NULL) {
            return view_count(&view);
        }
        view = step;
    }
    return 1;
}

static void add_run(struct planner *planner, struct rows rows, size_t stage, struct span_set *set) {
    const struct stream *stream = planner->stream;
    if (rows.is_consumed && stream->wants != NULL) {
        rows.is_consumed = stream->wants(stream->user, rows.tensor, rows.first, rows.count);
    }
    if (!rows.is_consumed && rows.subject == NULL) {
        return;
    }
    find_spans(planner->scratch, rows, set);
    struct span largest = {0};
    for (size_t index = 0; index < set->count; index++) {
        largest = set->spans[index].size > largest.size ? set->spans[index] : largest;
    }
    struct text key = {(const char *)&largest.bytes, sizeof largest.bytes};
    size_t source = map_get(&planner->source_numbers, key);
    if (source == MAP_ABSENT) {
        source = planner->source_numbers.count;
        key.data = arena_copy(planner->scratch, key.data, key.size);
        map_put(planner->scratch, &planner->source_numbers, key, source);
    }
    *arena_push(planner->scratch, planner->runs, planner->run_count) =
        (struct keyed_rows){rows, stage, source, largest.offset};
}

static int64_t values_per_run(const struct planner *planner, const struct tensor *tensor) {
    int64_t values =
        MAX(planner->list.chunk_values, planner->stream->least_rows * tensor->shape[0]);
    if (planner->list.is_remote && planner->stream->chunk_values == 0) {
        double bits = MAX(type_bits_per_value(tensor_exact_type(tensor)), 4.0);
        values = MAX(values, (int64_t)(8.0 * REMOTE_JOB_BYTES / bits));
    }
    return values;
}

static void cut_rows(struct planner *planner, struct rows rows, size_t stage,
                     struct span_set *set) {
    const struct tensor *tensor = rows.tensor;
    int64_t end = rows.first + rows.count;
    int64_t columns = tensor->shape[0];
    int64_t values = values_per_run(planner, tensor);
    int64_t piece_end = 0;
    for (size_t index = 0; index < tensor->piece_count && rows.first < end; index++) {
        const struct view *view = &tensor->pieces[index].view;
        int64_t granule = view_granule(*view);
        int64_t granule_rows = (granule + columns - 1) / columns;
        int64_t step = MAX(values / columns / granule_rows, (int64_t)1) * granule_rows;
        piece_end += view_count(view);
        for (int64_t stop = MIN(piece_end / columns, end); rows.first < stop;
             rows.first += rows.count) {
            rows.count = MIN(step, stop - rows.first);
            add_run(planner, rows, stage, set);
        }
    }
}

static void cut_model(struct planner *planner, size_t first_stage) {
    const struct model *model = planner->stream->model;
    const struct stages *stages = planner->stream->stages;
    bool *is_cut = arena_new(planner->scratch, bool, model->tensor_count);
    struct span_set set = {0};
    for (size_t index = 0; stages != NULL && index < stages->observation_count; index++) {
        const struct observation *seen = &stages->observations[index];
        size_t tensor = (size_t)(seen->tensor - model->tensors);
        bool serves_both = !is_cut[tensor] && seen->stage == stages->stage_of_tensor[tensor] &&
                           seen->rows == tensor_rows(seen->tensor);
        if (seen->stage >= first_stage) {
            is_cut[tensor] = is_cut[tensor] || serves_both;
            struct rows rows = {seen->tensor, seen->first_row, seen->rows, seen->subject,
                                serves_both};
            cut_rows(planner, rows, seen->stage, &set);
        }
    }
    for (size_t index = 0; index < model->tensor_count; index++) {
        const struct tensor *tensor = &model->tensors[index];
        if (!is_cut[index]) {
            cut_rows(planner, (struct rows){tensor, 0, tensor_rows(tensor), NULL, true},
                     stages == NULL ? 0 : stages->stage_of_tensor[index], &set);
        }
    }
}

static int compare_runs(const void *left, const void *right) {
    const struct keyed_rows *a = left;
    const struct keyed_rows *b = right;
    if (a->stage != b->stage) {
        return a->stage < b->stage ? -1 : 1;
    }
    if (a->source != b->source) {
        return a->source < b->source ? -1 : 1;
    }
    if (a->offset != b->offset) {
        return a->offset < b->offset ? -1 : 1;
    }
    if (a->rows.tensor != b->rows.tensor) {
        return a->rows.tensor < b->rows.tensor ? -1 : 1;
    }
    return (a->rows.first > b->rows.first) - (a->rows.first < b->rows.first);
}

static bool should_join(const struct job_list *list, const struct span_set *job,
                        const struct span_set *run, const struct span_set *joined) {
    uint64_t run_bytes = span_set_bytes(run);
    uint64_t joined_bytes = span_set_bytes(joined);
    uint64_t shared = span_set_bytes(job) + run_bytes - joined_bytes;
    if (joined->count <= job->count && joined_bytes <= list->usual_job_bytes) {
        return true;
    }
    return shared > 0 && joined->count <= MOST_SHARED_SPANS &&
           (shared >= run_bytes / 2 ||
            (shared >= run_bytes / 64 && joined_bytes <= SHARING_JOB_BYTES));
}

static void add_job(struct planner *planner, const struct span_set *set, const struct rows *runs,
                    size_t first, size_t end) {
    struct job *job = &planner->list.jobs[planner->list.count++];
    *job = (struct job){
        .spans = arena_copy(planner->arena, set->spans, set->count * sizeof *set->spans),
        .span_count = set->count,
        .bytes = span_set_bytes(set),
        .runs = runs + first,
        .run_count = end - first,
        .stage = planner->runs[first].stage,
    };
    planner->list.bytes += job->bytes;
}

static void join_runs(struct planner *planner) {
    struct rows *runs = arena_new(planner->arena, struct rows, planner->run_count);
    planner->list.jobs = arena_new(planner->arena, struct job, planner->run_count);
    struct span_set job = {0};
    struct span_set run = {0};
    struct span_set joined = {0};
    size_t first = 0;
    for (size_t index = 0; index < planner->run_count; index++) {
        runs[index] = planner->runs[index].rows;
        find_spans(planner->scratch, runs[index], &run);
        joined.count = 0;
        span_set_add(planner->scratch, &joined, job.spans, job.count);
        span_set_add(planner->scratch, &joined, run.spans, run.count);
        if (index > first && (planner->runs[index].stage != planner->runs[first].stage ||
                              !should_join(&planner->list, &job, &run, &joined))) {
            add_job(planner, &job, runs, first, index);
            first = index;
            job.count = 0;
        }
        span_set_add(planner->scratch, &job, run.spans, run.count);
    }
    add_job(planner, &job, runs, first, planner->run_count);
}

static bool has_remote_source(const struct model *model) {
    bool is_remote = false;
    for (size_t index = 0; index < model->source_count; index++) {
        is_remote = is_remote || model->sources[index]->is_remote;
    }
    return is_remote;
}

struct job_list jobs_plan(struct arena *arena, const struct stream *stream, size_t first_stage) {
    struct planner planner = {.arena = arena, .scratch = arena_create_scratch(arena)};
    planner.stream = stream;
    planner.list.is_remote = has_remote_source(stream->model);
    planner.list.chunk_values =
        stream->chunk_values > 0 ? stream->chunk_values : device_task_values(stream->device);
    planner.list.usual_job_bytes =
        MAX(2 * (uint64_t)planner.list.chunk_values, planner.list.is_remote ? REMOTE_JOB_BYTES : 0);
    cut_model(&planner, first_stage);
    if (planner.run_count > 0) {
        qsort(planner.runs, planner.run_count, sizeof *planner.runs, compare_runs);
        join_runs(&planner);
    }
    arena_destroy(planner.scratch);
    return planner.list;
}
