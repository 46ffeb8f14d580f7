// Reads the tensors and gathers evidence. A source may be arranged in any way, so it is what
// streams, once for all the files; each file's own rows lie in order and are read beside it. Then
// each file streams for those of its tensors that the source lacks.
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "core/support/numbers.h"
#include "quantize/calibration.h"
#include "validate/evidence.h"

// The error is also judged over stretches of about this many values, to find local damage.
#define STRETCH_VALUES 8192
#define SLICES_A_TASK 8
#define SAMPLE_CHUNK_VALUES (64 << 10)
// When workers read a remote file for themselves, they need to be many and their reads long.
#define REMOTE_THREADS 12
#define REMOTE_CHUNK_VALUES (1 << 20)

enum {
    SLOT_BLOCKS,
    SLOT_VALUES,
    SLOT_SOURCE
};

// The reading of one file.
struct survey {
    const struct model *model;
    const struct numbers_options *options;
    struct error_limits limits;
    struct arena *arena;
    int64_t *sampled_rows;
    pthread_mutex_t lock; // guards the arena and the evidence
    struct evidence *evidence;
};

// One stream, of the source or of a single file.
struct pass {
    struct survey *surveys;
    size_t count;
    bool streams_source;
};

// One chunk of one of the file's tensors.
struct visit {
    struct survey *survey;
    struct worker *worker;
    struct chunk chunk;
    struct evidence *total;
    struct evidence found;
};

// Which of the file's tensors the pass reads beside `streamed`; NULL if none.
static const struct tensor *tensor_beside(const struct pass *pass, const struct survey *survey,
                                          const struct tensor *streamed) {
    const struct tensor *tensor = model_tensor(survey->model, streamed->name);
    bool has_source =
        tensor != NULL && survey->evidence[tensor - survey->model->tensors].source != NULL;
    return has_source == pass->streams_source ? tensor : NULL;
}

// Every file that has the tensor samples the same rows of it.
static bool wants_rows(void *user, const struct tensor *streamed, int64_t first_row, int64_t rows) {
    const struct pass *pass = user;
    bool is_wanted = false;
    for (struct survey *survey = pass->surveys; survey < pass->surveys + pass->count; survey++) {
        const struct tensor *tensor = tensor_beside(pass, survey, streamed);
        int64_t *sampled =
            tensor == NULL ? NULL : &survey->sampled_rows[tensor - survey->model->tensors];
        if (sampled != NULL && (double)*sampled <= survey->options->fraction * (double)first_row) {
            *sampled += rows;
            is_wanted = true;
        }
    }
    return is_wanted;
}

static void keep_zero_run(void *user, struct zero_run run) {
    struct visit *visit = user;
    pthread_mutex_lock(&visit->survey->lock);
    *arena_push(visit->survey->arena, visit->total->zero_runs, visit->total->zero_run_count) = run;
    pthread_mutex_unlock(&visit->survey->lock);
}

static bool is_finite(const struct type *type, const void *data, int64_t count) {
    return type->kind == KIND_FLOAT ? isfinite(cpu_largest_magnitude(type, data, count))
                                    : cpu_blocks_are_finite(type, data, count);
}

static void inspect(struct visit *visit) {
    const struct chunk *chunk = &visit->chunk;
    const uint8_t *data = chunk->data;
    int64_t columns = chunk->tensor->shape[0];
    visit->found.has_nonzero = chunk_has_nonzero(chunk);
    if (chunk->type->kind == KIND_OPAQUE) {
        return;
    }
    find_zero_runs(chunk, keep_zero_run, visit);
    bool is_float = chunk->type->kind == KIND_FLOAT;
    if (is_float) {
        visit->found.largest = cpu_largest_magnitude(chunk->type, data, chunk->rows * columns);
    }
    if (is_float ? isfinite(visit->found.largest)
                 : is_finite(chunk->type, data, chunk->rows * columns)) {
        return;
    }
    for (int64_t row = chunk->first_row; row < chunk->first_row + chunk->rows; row++) {
        if (!is_finite(chunk->type, data, columns)) {
            row_range_widen(&visit->found.not_finite, (struct row_range){row, row + 1});
        }
        data += type_bytes(chunk->type, columns);
    }
}

static const float *decode(struct worker *worker, int slot, const struct chunk *chunk) {
    if (chunk->type->id == TYPE_F32) {
        return chunk->data;
    }
    int64_t count = chunk->rows * chunk->tensor->shape[0];
    float *values = worker_scratch(worker, slot, (size_t)count * sizeof *values);
    struct decode_task task = {chunk->type, chunk->data, count, values};
    return values != NULL && queue_decode(worker->queue, &task, worker->error) ? values : NULL;
}

static struct chunk rows_of(const struct chunk *chunk, int64_t first, int64_t most) {
    const char *data =
        (const char *)chunk->data + type_bytes(chunk->type, first * chunk->tensor->shape[0]);
    return (struct chunk){chunk->tensor, chunk->first_row + first, MIN(most, chunk->rows - first),
                          chunk->type, data};
}

static int64_t stretch_rows(const struct tensor *tensor) {
    return (STRETCH_VALUES + tensor->shape[0] - 1) / tensor->shape[0];
}

// `source` is of a KIND_FLOAT type.
static void compare_values(struct visit *visit, const float *values, const struct chunk *source) {
    const struct type *type = visit->chunk.type;
    struct evidence *found = &visit->found;
    int64_t columns = source->tensor->shape[0];
    double limit = stretch_error_limit(type, visit->survey->limits);
    for (int64_t row = 0; row < source->rows; row += stretch_rows(source->tensor)) {
        struct chunk stretch = rows_of(source, row, stretch_rows(source->tensor));
        struct difference sums = {0};
        difference_add_stored(&sums, values + row * columns, source->type, stretch.data, NULL,
                              stretch.rows * columns);
        found->source_is_not_finite = found->source_is_not_finite || !isfinite(sums.squared_source);
        difference_merge(&found->difference, sums);
        double error = difference_ratio_above_floor(sums, type);
        found->worst_stretch = fmax(found->worst_stretch, error);
        if (error > limit) {
            row_range_widen(
                &found->bad_stretches,
                (struct row_range){stretch.first_row, stretch.first_row + stretch.rows});
        }
    }
}

static bool compare_rows(struct visit *visit, const struct chunk *own, struct chunk source) {
    const float *values = decode(visit->worker, SLOT_VALUES, own);
    if (values != NULL && (source.type->kind != KIND_FLOAT || own->first_row == 0)) {
        source.data = decode(visit->worker, SLOT_SOURCE, &source);
        source.type = type_of(TYPE_F32);
    }
    if (values == NULL || source.data == NULL) {
        return false;
    }
    compare_values(visit, values, &source);
    if (own->first_row == 0) {
        int64_t columns = own->tensor->shape[0];
        size_t size = MIN(own->rows * columns, (int64_t)HEAD_VALUES) * sizeof *values;
        memcpy(visit->total->head, values, size);
        memcpy(visit->total->source_head, source.data, size);
        visit->total->rows_are_shuffled =
            rows_look_shuffled(values, source.data, own->rows, columns);
    }
    return true;
}

static bool compare(struct visit *visit, const struct chunk *source) {
    const struct chunk *chunk = &visit->chunk;
    if (chunk->type->kind == KIND_OPAQUE) {
        size_t size = type_bytes(chunk->type, chunk->rows * chunk->tensor->shape[0]);
        if (memcmp(chunk->data, source->data, size) != 0) {
            visit->found.bad_stretches =
                (struct row_range){chunk->first_row, chunk->first_row + chunk->rows};
        }
        return true;
    }
    // In slices that stay in a processor's cache; but shuffled rows are sought in a whole chunk.
    int64_t stretches =
        device_task_values(visit->survey->options->device) / SLICES_A_TASK / STRETCH_VALUES;
    int64_t step = chunk->first_row == 0 ? chunk->rows
                                         : MAX(stretches, (int64_t)1) * stretch_rows(chunk->tensor);
    for (int64_t row = 0; row < chunk->rows; row += step) {
        struct chunk own = rows_of(chunk, row, step);
        if (!compare_rows(visit, &own, rows_of(source, row, step))) {
            return false;
        }
    }
    return true;
}

static bool read_own_rows(struct worker *worker, struct chunk *chunk) {
    const struct stored *stored = chunk->tensor->pieces[0].view.stored;
    uint64_t row_bytes = type_bytes(chunk->type, chunk->tensor->shape[0]);
    void *data = worker_scratch(worker, SLOT_BLOCKS, chunk->rows * row_bytes);
    chunk->data = data;
    return data != NULL && bytes_read(stored->bytes, stored->offset + chunk->first_row * row_bytes,
                                      chunk->rows * row_bytes, data, worker->error);
}

static bool visit_file(struct survey *survey, const struct tensor *tensor, struct worker *worker,
                       const struct chunk *streamed) {
    struct evidence *total = &survey->evidence[tensor - survey->model->tensors];
    struct visit visit = {.survey = survey, .worker = worker, .chunk = *streamed, .total = total};
    visit.chunk.tensor = tensor;
    visit.chunk.type = tensor->type;
    if (total->source != NULL && !read_own_rows(worker, &visit.chunk)) {
        return false;
    }
    inspect(&visit);
    if (total->source != NULL && !compare(&visit, streamed)) {
        return false;
    }
    pthread_mutex_lock(&survey->lock);
    total->rows += streamed->rows;
    total->has_nonzero |= visit.found.has_nonzero;
    total->largest = fmaxf(total->largest, visit.found.largest);
    total->source_is_not_finite |= visit.found.source_is_not_finite;
    total->worst_stretch = fmax(total->worst_stretch, visit.found.worst_stretch);
    row_range_widen(&total->not_finite, visit.found.not_finite);
    row_range_widen(&total->bad_stretches, visit.found.bad_stretches);
    difference_merge(&total->difference, visit.found.difference);
    pthread_mutex_unlock(&survey->lock);
    return true;
}

static bool visit_chunk(void *user, struct worker *worker, const struct chunk *streamed) {
    const struct pass *pass = user;
    for (struct survey *survey = pass->surveys; survey < pass->surveys + pass->count; survey++) {
        const struct tensor *tensor = tensor_beside(pass, survey, streamed->tensor);
        if (tensor != NULL && !visit_file(survey, tensor, worker, streamed)) {
            return false;
        }
    }
    return true;
}

static bool run_pass(struct context *context, struct pass pass) {
    const struct numbers_options *options = pass.surveys->options;
    struct stream stream = {
        .model = pass.streams_source ? options->source : pass.surveys->model,
        .device = options->device,
        .threads = options->threads,
        .stages = pass.streams_source ? options->stages : NULL,
        .user = &pass,
        .wants = wants_rows,
        .consume = visit_chunk,
        .progress = pass.streams_source || options->source == NULL ? options->progress : NULL,
        .progress_user = options->progress_user,
    };
    for (size_t index = 0; pass.streams_source && index < pass.count; index++) {
        if (pass.surveys[index].model->sources[0]->is_remote) {
            stream.threads = MAX(stream.threads, REMOTE_THREADS);
            stream.chunk_values = REMOTE_CHUNK_VALUES;
        }
    }
    if (options->fraction < 1) {
        stream.chunk_values = SAMPLE_CHUNK_VALUES;
    }
    return stream_run(context, &stream);
}

static const struct tensor *comparable_source(const struct model *source_model,
                                              const struct tensor *tensor) {
    const struct tensor *source =
        source_model == NULL ? NULL : model_tensor(source_model, tensor->name);
    if (source == NULL || !tensors_have_one_shape(source, tensor)) {
        return NULL;
    }
    return types_are_comparable(tensor->type, tensor_exact_type(source)) ? source : NULL;
}

static void survey_start(struct survey *survey, struct arena *arena, const struct model *model,
                         const struct numbers_options *options) {
    *survey = (struct survey){
        .model = model,
        .options = options,
        .limits = options->limits,
        .arena = arena,
        .sampled_rows = arena_new(arena, int64_t, model->tensor_count),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .evidence = arena_new(arena, struct evidence, model->tensor_count),
    };
    survey->limits.has_feedback = metadata_integer(&model->metadata, FEEDBACK_KEY, 0) != 0;
    for (size_t index = 0; index < model->tensor_count; index++) {
        survey->evidence[index].source = comparable_source(options->source, &model->tensors[index]);
    }
}

static void survey_judge(const struct survey *survey, struct report *report) {
    report->has_run[CHECK_NUMBERS] = true;
    report->tensors = arena_new(report->arena, struct tensor_figures, survey->model->tensor_count);
    for (size_t index = 0; index < survey->model->tensor_count; index++) {
        judge_tensor(report, survey->evidence, index, survey->limits);
    }
}

bool check_numbers(struct context *context, struct report *const *reports, size_t count,
                   const struct numbers_options *options) {
    struct survey *surveys = arena_new(context->arena, struct survey, count);
    for (size_t index = 0; index < count; index++) {
        survey_start(&surveys[index], arena_create_scratch(context->arena), reports[index]->model,
                     options);
    }
    bool ok = options->source == NULL || run_pass(context, (struct pass){surveys, count, true});
    for (size_t index = 0; index < count; index++) {
        ok = ok && run_pass(context, (struct pass){&surveys[index], 1, false});
        if (ok) {
            survey_judge(&surveys[index], reports[index]);
        }
        arena_destroy(surveys[index].arena);
    }
    return ok;
}
