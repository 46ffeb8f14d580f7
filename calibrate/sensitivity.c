#include "calibrate/sensitivity.h"

#include <stdlib.h>
#include <string.h>

#include "calibrate/factoring.h"
#include "core/support/numbers.h"
#include "gguf/encoder.h"
#include "quantize/calibration.h"
#include "quantize/roles.h"

#define PROBE_TYPE TYPE_Q4_0
// The probe's error is magnified, to stand clear of the runtime's own rounding.
#define PROBE_GAIN 3.0F
// The probe's text is joined from this many places.
#define SNIPPETS 4
#define SAMPLED_ROWS 64
#define SAMPLED_MATRICES 4
// The one that `chunk_encode` leaves free.
#define SLOT_VALUES 3

// What a size target chooses among, beside 16 and 32 bits.
static const enum type_id measured_types[] = {
    PROBE_TYPE, TYPE_Q4_1,   TYPE_Q5_0,    TYPE_Q5_1,  TYPE_Q8_0,  TYPE_IQ4_NL, TYPE_IQ4_XS,
    TYPE_Q2_K,  TYPE_Q3_K,   TYPE_Q4_K,    TYPE_Q5_K,  TYPE_Q6_K,  TYPE_IQ3_S,  TYPE_IQ3_XXS,
    TYPE_IQ2_S, TYPE_IQ2_XS, TYPE_IQ2_XXS, TYPE_IQ1_M, TYPE_IQ1_S,
};

struct prober {
    const struct calibration_request *request;
    const struct inputs *inputs;
    struct runtime *runtime;
    struct reference *reference;
    struct token_score *scores;
    struct device *cpu; // for the samples, which are too small for a GPU
};

struct probe {
    const struct prober *prober;
    const struct input *input; // NULL for a table that is only looked up
    struct planned_tensor planned;
    char *data; // the tensor with its magnified error, in its own type
};

struct prober *prober_start(struct context *context, const struct calibration_request *request,
                            const struct inputs *inputs, struct runtime *runtime,
                            struct tokens unused) {
    int64_t chunk_tokens = MIN(request->probe_tokens, runtime_chunk_tokens(runtime));
    chunk_tokens = MIN(chunk_tokens, unused.count);
    int64_t count = MIN(request->probe_tokens, unused.count) / chunk_tokens * chunk_tokens;
    int32_t *tokens = arena_new(context->arena, int32_t, count);
    for (int64_t index = 0; index < count; index++) {
        tokens[index] =
            unused.items[index + index * SNIPPETS / count * (unused.count - count) / SNIPPETS];
    }
    struct prober *prober = arena_new(context->arena, struct prober, 1);
    *prober = (struct prober){.request = request, .inputs = inputs, .runtime = runtime};
    struct passage passage = {{tokens, count}, chunk_tokens, chunk_tokens / 8, 0};
    prober->reference = reference_record(context, runtime, passage, (struct meter){0});
    prober->cpu = prober->reference == NULL ? NULL : device_open(context, "cpu", NULL);
    if (prober->cpu == NULL) {
        return NULL;
    }
    prober->scores =
        arena_new(context->arena, struct token_score, reference_token_count(prober->reference));
    return prober;
}

bool can_probe(const struct runtime *runtime, const struct tensor *tensor) {
    return reason_never_quantized(tensor) == NULL && runtime_uses(runtime, tensor->name) &&
           type_bits_per_value(tensor->type) >= 8 &&
           tensor->shape[0] % type_of(PROBE_TYPE)->block_values == 0;
}

static bool wants_rows(void *user, const struct tensor *tensor, int64_t first_row, int64_t rows) {
    (void)first_row;
    (void)rows;
    return tensor == ((const struct probe *)user)->planned.source;
}

static bool disturb_chunk(void *user, struct worker *worker, const struct chunk *chunk) {
    const struct probe *probe = user;
    struct write_options options = {.effort = EFFORT_DEFAULT};
    struct chunk_encoder encoder = {.worker = worker, .chunk = chunk, .options = &options};
    struct tensor_error measured = {0};
    const void *blocks = chunk_encode(&encoder, &probe->planned, false, &measured);
    int64_t columns = chunk->tensor->shape[0];
    int64_t count = chunk->rows * columns;
    float *values =
        blocks == NULL ? NULL : worker_scratch(worker, SLOT_VALUES, 2 * count * sizeof *values);
    if (values == NULL) {
        return false;
    }
    float *rounded = values + count;
    cpu_decode(&(struct decode_task){chunk->type, chunk->data, count, values});
    cpu_decode(&(struct decode_task){probe->planned.type, blocks, count, rounded});
#pragma omp simd
    for (int64_t index = 0; index < count; index++) {
        values[index] += PROBE_GAIN * (rounded[index] - values[index]);
    }
    cpu_encode(&(struct encode_task){
        type_of(TYPE_F32), values, chunk->rows, columns, NULL, EFFORT_DEFAULT, chunk->type,
        probe->data + type_bytes(chunk->type, chunk->first_row * columns)});
    return true;
}

static bool measure_divergence(struct context *context, struct probe *probe, double *divergence) {
    const struct prober *prober = probe->prober;
    const struct tensor *tensor = probe->planned.source;
    probe->data = arena_array(context->arena, type_bytes(tensor->type, tensor_count(tensor)), 1);
    struct stream stream = {
        .model = prober->request->model,
        .device = prober->request->device,
        .threads = prober->request->threads,
        .least_rows = FEEDBACK_TASK_ROWS,
        .user = probe,
        .wants = wants_rows,
        .consume = disturb_chunk,
    };
    if (!stream_run(context, &stream)) {
        return false;
    }
    runtime_replace(prober->runtime, tensor->name, probe->data);
    bool ok = reference_compare(prober->reference, prober->runtime, (struct meter){0},
                                prober->scores, context->error);
    runtime_replace(prober->runtime, tensor->name, NULL);
    int64_t count = reference_token_count(prober->reference);
    for (int64_t index = 0; index < count; index++) {
        *divergence += prober->scores[index].divergence / (PROBE_GAIN * PROBE_GAIN) / (double)count;
    }
    return ok;
}

// Replaces `errors` with what the type would leave in the rows of `task`.
static bool find_errors(const struct probe *probe, int64_t matrix, const struct encode_task *task,
                        float *errors, struct error *error) {
    const struct factor *factor = probe->input == NULL ? NULL : &probe->input->factors[matrix];
    bool feeds_back = factor != NULL && factor->order != NULL && type_takes_feedback(task->type);
    struct queue *queue = queue_open(probe->prober->cpu, error);
    bool ok = queue != NULL && queue_encode(queue, task, error) &&
              (!feeds_back || queue_feed_back(queue, task, factor, error));
    queue_close(queue);
    int64_t count = task->rows * task->columns;
    cpu_decode(&(struct decode_task){task->type, task->blocks, count, errors});
    for (int64_t index = 0; index < count; index++) {
        errors[index] -= ((const float *)task->source)[index];
    }
    return ok;
}

// `errors` is [measured_types][rows][columns]; a type that does not fit the rows leaves its part.
static bool find_all_errors(struct context *context, const struct probe *probe, int64_t matrix,
                            const struct encode_task *sample, float *errors) {
    int64_t count = sample->rows * sample->columns;
    uint16_t *blocks = arena_new(context->arena, uint16_t, COUNT_OF(measured_types) * count);
    bool ok = true;
#pragma omp parallel for schedule(dynamic)
    for (size_t index = 0; index < COUNT_OF(measured_types); index++) {
        struct encode_task task = *sample;
        task.type = type_of(measured_types[index]);
        task.blocks = blocks + index * count;
        struct error error;
        if (task.columns % task.type->block_values == 0 &&
            !find_errors(probe, matrix, &task, errors + index * count, &error)) {
#pragma omp critical
            {
                *context->error = error;
                ok = false;
            }
        }
    }
    return ok;
}

static bool read_sample(struct context *context, const struct probe *probe, int64_t matrix,
                        struct encode_task *task) {
    const struct tensor *tensor = probe->planned.source;
    const float *importance = probe->planned.importance;
    int64_t columns = tensor->shape[0];
    int64_t rows = MIN(tensor->shape[1], (int64_t)SAMPLED_ROWS);
    float *sample = arena_new(context->arena, float, (size_t)rows *columns);
    *task = (struct encode_task){
        .source_type = type_of(TYPE_F32),
        .source = sample,
        .rows = rows,
        .columns = columns,
        .importance = importance == NULL ? NULL : importance + matrix * columns,
        .effort = EFFORT_DEFAULT,
    };
    for (int64_t index = 0; index < rows; index++) {
        // Not evenly spaced, which would take the same row of every attention head.
        int64_t stride = tensor->shape[1] / rows;
        int64_t row = matrix * tensor->shape[1] + index * stride + index * 37 % stride;
        if (!stored_read(tensor->pieces[0].view.stored, row * columns, columns,
                         sample + index * columns, context->error)) {
            return false;
        }
    }
    return true;
}

// All types' rows go through the factor together, so that it is read once.
static bool add_matrix_losses(struct context *context, const struct probe *probe, int64_t matrix,
                              double losses[TYPE_ID_END]) {
    struct encode_task sample;
    if (!read_sample(context, probe, matrix, &sample)) {
        return false;
    }
    int64_t rows = (int64_t)COUNT_OF(measured_types) * sample.rows;
    float *errors = arena_new(context->arena, float, (size_t)rows *sample.columns);
    double *row_losses = arena_new(context->arena, double, rows);
    bool ok = find_all_errors(context, probe, matrix, &sample, errors) &&
              (probe->input == NULL || add_losses(context, probe->prober->inputs->blas,
                                                  probe->input, matrix, errors, rows, row_losses));
    for (int64_t index = 0; probe->input == NULL && index < rows * sample.columns; index++) {
        row_losses[index / sample.columns] += (double)errors[index] * errors[index];
    }
    for (int64_t row = 0; row < rows; row++) {
        losses[measured_types[row / sample.rows]] += row_losses[row];
    }
    return ok;
}

// Of a stack of experts, takes the busiest in each of a few parts.
static bool find_losses(struct context *context, const struct probe *probe,
                        double losses[TYPE_ID_END]) {
    int64_t count = probe->input == NULL ? 1 : probe->input->matrix_count;
    int64_t parts = MIN(count, (int64_t)SAMPLED_MATRICES);
    for (int64_t part = 0; part < parts; part++) {
        int64_t busiest = part * count / parts;
        for (int64_t matrix = busiest + 1; matrix < (part + 1) * count / parts; matrix++) {
            const struct moments *moments = probe->input->matrices;
            busiest = moments[matrix].tokens > moments[busiest].tokens ? matrix : busiest;
        }
        struct context own = {arena_create_scratch(context->arena), context->error,
                              context->listener};
        bool ok = add_matrix_losses(&own, probe, busiest, losses);
        arena_destroy(own.arena);
        if (!ok) {
            return false;
        }
    }
    return true;
}

static const float *importance_of(struct arena *arena, const struct input *input) {
    float *importance = arena_new(arena, float, input->matrix_count * input->columns);
    for (int64_t index = 0; index < input->matrix_count * input->columns; index++) {
        importance[index] =
            (float)input->matrices[index / input->columns].squares[index % input->columns];
    }
    return importance;
}

bool probe_tensor(struct context *context, struct prober *prober, const struct tensor *tensor,
                  float costs[TYPE_ID_END]) {
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    const struct input *input = prober->inputs->of_tensor[tensor - prober->request->model->tensors];
    struct probe probe = {
        .prober = prober,
        .input = input,
        .planned = {.source = tensor, .name = tensor->name, .type = type_of(PROBE_TYPE)}};
    if (input != NULL) {
        probe.planned.importance = importance_of(own.arena, input);
        probe.planned.factors = input->factors;
    }
    double divergence = 0;
    double losses[TYPE_ID_END] = {0};
    bool ok = measure_divergence(&own, &probe, &divergence) && find_losses(&own, &probe, losses);
    arena_destroy(own.arena);
    // A tensor that the probe's type holds exactly, or that the probe's text never reaches, tells
    // nothing of the other types.
    bool is_known = divergence > 0 && losses[PROBE_TYPE] > 0;
    for (int id = 0; id < TYPE_ID_END; id++) {
        costs[id] = UNKNOWN_COST;
    }
    for (size_t index = 0; is_known && index < COUNT_OF(measured_types); index++) {
        const struct type *type = type_of(measured_types[index]);
        if (tensor->shape[0] % type->block_values == 0) {
            costs[type->id] = (float)(divergence * losses[type->id] / losses[PROBE_TYPE]);
        }
    }
    return ok;
}
