#include "calibrate/quick/stages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "calibrate/quick/experts.h"
#include "core/support/numbers.h"

// What an observed chunk is for: a load, or else a step's product.
struct subject {
    struct pass *pass;
    const struct load *load;
    const struct step *step;
    struct product_groups groups; // during its stage
};

static bool blame_weights(struct pass *pass, const struct chunk *chunk, struct error *error) {
    pass->has_failed = true;
    return chunk_fail_not_finite(chunk, error);
}

static bool load_chunk(const struct subject *subject, struct worker *worker,
                       const struct chunk *chunk) {
    const struct load *load = subject->load;
    bool is_opaque = chunk->type->kind == KIND_OPAQUE;
    const struct type *type = is_opaque ? chunk->type : type_of(TYPE_F32);
    int64_t columns = chunk->tensor->shape[0];
    void *target = (char *)load->buffer->data + load->offset +
                   type_bytes(type, (chunk->first_row - load->first_row) * columns);
    if (is_opaque) {
        memcpy(target, chunk->data, type_bytes(type, chunk->rows * columns));
        return true;
    }
    cpu_decode(&(struct decode_task){chunk->type, chunk->data, chunk->rows * columns, target});
    return isfinite(cpu_largest_magnitude(type, target, chunk->rows * columns)) ||
           blame_weights(subject->pass, chunk, worker->error);
}

static bool multiply_chunk(const struct subject *subject, struct worker *worker,
                           const struct chunk *chunk) {
    int64_t count = chunk->rows * chunk->tensor->shape[0];
    struct product_task rows = {chunk->type, chunk->data, .rows = chunk->rows};
    if (chunk->type->kind != KIND_FLOAT) {
        float *values = worker_scratch(worker, 0, count * sizeof *values);
        if (values == NULL) {
            return false;
        }
        cpu_decode(&(struct decode_task){chunk->type, chunk->data, count, values});
        rows.weight_type = type_of(TYPE_F32);
        rows.weights = values;
    }
    // Otherwise a damaged weight might first be noticed in the next layer's activations.
    if (!isfinite(cpu_largest_magnitude(rows.weight_type, rows.weights, count))) {
        return blame_weights(subject->pass, chunk, worker->error);
    }
    rows.row_bytes = type_bytes(rows.weight_type, chunk->tensor->shape[0]);
    groups_multiply(&subject->groups, subject->pass->device, rows,
                    chunk->first_row - subject->step->first_row);
    return true;
}

static bool observe(const void *user, struct worker *worker, const struct chunk *chunk) {
    const struct subject *subject = user;
    return (subject->load != NULL ? load_chunk : multiply_chunk)(subject, worker, chunk);
}

static void release(void *resource) {
    struct pass *pass = resource;
    arena_destroy(pass->stage_arena);
    free(pass->work.data);
}

// A tensor is encoded in the last stage that reads or measures it, or else in the last of all.
static const size_t *find_encoding_stages(struct arena *arena, const struct pass *pass) {
    const struct schedule *schedule = &pass->schedule;
    size_t *stages = arena_new(arena, size_t, pass->model->tensor_count);
    for (size_t index = 0; index < pass->model->tensor_count; index++) {
        stages[index] = schedule->stage_count - 1;
    }
    for (size_t index = 0; index < schedule->load_count; index++) {
        const struct load *load = &schedule->loads[index];
        if (load->rows == tensor_rows(load->weight)) {
            stages[load->weight - pass->model->tensors] = load->stage;
        }
    }
    for (size_t index = 0; index < schedule->step_count; index++) {
        const struct step *step = &schedule->steps[index];
        if (step->weight != NULL) {
            stages[step->weight - pass->model->tensors] = step->stage;
        }
    }
    return stages;
}

void pass_plan(struct arena *arena, struct pass *pass, struct stages *stages) {
    const struct schedule *schedule = &pass->schedule;
    size_t most = schedule->step_count + schedule->load_count;
    struct subject *subject = pass->subjects = arena_new(arena, struct subject, most);
    struct observation *observations = arena_new(arena, struct observation, most);
    size_t count = 0;
    for (size_t index = 0; index < schedule->step_count; index++, subject++) {
        const struct step *step = &schedule->steps[index];
        *subject = (struct subject){.pass = pass, .step = step};
        if (step->is_multiplied) {
            observations[count++] =
                (struct observation){step->weight, step->first_row, ggml_nrows(step->node->src[0]),
                                     step->stage, subject};
        }
    }
    for (size_t index = 0; index < schedule->load_count; index++, subject++) {
        const struct load *load = &schedule->loads[index];
        *subject = (struct subject){.pass = pass, .load = load};
        observations[count++] =
            (struct observation){load->weight, load->first_row, load->rows, load->stage, subject};
    }
    stages->count = schedule->stage_count;
    stages->observations = observations;
    stages->observation_count = count;
    stages->stage_of_tensor = find_encoding_stages(arena, pass);
    stages->observe = observe;
    pass->stage_arena = arena_create_scratch(arena);
    arena_defer(arena, release, pass);
}

static bool are_routes_valid(const struct ggml_tensor *node) {
    bool are_valid = true;
    for (int64_t index = 0; routes_of(node) != NULL && index < ggml_nrows(node); index++) {
        int32_t expert = *route_at(routes_of(node), index / node->ne[1], index % node->ne[1]);
        are_valid = are_valid && expert >= 0 && expert < node->src[0]->ne[2];
    }
    return are_valid;
}

static bool are_vectors_finite(const struct ggml_tensor *input) {
    bool are_finite = true;
    for (int64_t index = 0; index < ggml_nrows(input); index++) {
        int64_t outer = index / input->ne[1];
        const float *vector =
            vector_at(input, index % input->ne[1], outer % input->ne[2], outer / input->ne[2]);
        are_finite =
            are_finite && isfinite(cpu_largest_magnitude(type_of(TYPE_F32), vector, input->ne[0]));
    }
    return are_finite;
}

static bool set_up_product(struct pass *pass, const struct step *step, struct error *error) {
    struct arena *arena = pass->stage_arena;
    size_t index = (size_t)(step - pass->schedule.steps);
    if (!are_vectors_finite(step->node->src[1])) {
        return fail_activation(step->weight, error);
    }
    if (!are_routes_valid(step->node)) {
        return fail(error, FAULT_INPUT, "a token is routed to an expert that %s lacks",
                    step->weight->name);
    }
    struct product_groups groups = groups_of_node(arena, step->node);
    struct statistic *statistic = pass->statistics.of_step[index];
    if (statistic != NULL) {
        const float *const *priors = NULL;
        if (routes_of(step->node) != NULL && (priors = expert_priors(pass, step, error)) == NULL) {
            return false;
        }
        if (!statistic_add(arena, statistic, step, &groups, priors)) {
            return fail_activation(step->weight, error);
        }
    }
    if (step->is_multiplied) {
        struct subject *subject = &pass->subjects[index];
        subject->groups = step->meets_all_experts
                              ? groups_of_all_experts(arena, step->node, step->all_results->data)
                              : groups;
        groups_pack(&subject->groups, step->panels->data);
    }
    return true;
}

static void fill_buffers(const struct schedule *schedule, size_t stage) {
    for (size_t index = 0; index < schedule->buffer_count; index++) {
        const struct buffer *buffer = schedule->buffers[index];
        if (buffer->first_stage != stage || !buffer->starts_filled) {
            continue;
        }
        if (buffer->initial != NULL) {
            memcpy(buffer->data, buffer->initial, buffer->size);
        } else {
            memset(buffer->data, 0, buffer->size);
        }
    }
}

bool pass_begin_stage(struct pass *pass, size_t stage, struct error *error) {
    const struct schedule *schedule = &pass->schedule;
    struct arena *earlier = pass->stage_arena;
    pass->stage_arena = arena_create_scratch(earlier);
    arena_destroy(earlier);
    fill_buffers(schedule, stage);
    experts_deliver(schedule, stage, NULL);
    for (size_t index = schedule->first_step[stage]; index < schedule->first_step[stage + 1];
         index++) {
        const struct step *step = &schedule->steps[index];
        if (!(step->weight != NULL ? set_up_product : pass_compute)(pass, step, error)) {
            pass->has_failed = error->fault == FAULT_INPUT;
            return false;
        }
    }
    return true;
}
