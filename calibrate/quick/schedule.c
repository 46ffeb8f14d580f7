#include "calibrate/quick/schedule.h"

#include <ggml-impl.h>

#include "core/backends/device.h"
#include "core/support/numbers.h"
#include "quantize/head_importance.h"
#include "quantize/roles.h"

// What is known of a tensor of the graph that is no view.
struct usage {
    const struct tensor *weight;
    bool is_needed;
    bool is_overwritten;
    size_t ready; // the first stage in which it may be read
    struct buffer *buffer;
    bool is_multiplied;
    size_t multiplied_in; // the last stage that took it as a product's vectors
    bool has_routed;
    size_t routed_in; // the first stage that took it as routes
};

struct scheduler {
    struct arena *arena;
    const struct model *model;
    struct graph *graph;
    struct usage *usages; // by the graph's tensors
    struct schedule *schedule;
    size_t stage; // of the last node that ggml runs
};

static struct usage *usage_of(const struct scheduler *scheduler, struct ggml_tensor *tensor) {
    return &scheduler->usages[base_of(tensor) - scheduler->graph->tensors];
}

static void find_weights(struct scheduler *scheduler) {
    for (size_t index = 0; index < scheduler->graph->count; index++) {
        struct ggml_tensor *tensor = &scheduler->graph->tensors[index];
        if (tensor->op == GGML_OP_NONE && tensor->view_src == NULL &&
            (tensor->flags & GGML_TENSOR_FLAG_INPUT) == 0) {
            scheduler->usages[index].weight = model_tensor(scheduler->model, tensor->name);
        } else if (tensor->view_src != NULL && !ggml_op_is_empty(tensor->op)) {
            usage_of(scheduler, tensor)->is_overwritten = true;
        }
    }
}

// The weight of which `view` is some whole rows, one after another; or NULL.
static const struct tensor *rows_of_weight(const struct scheduler *scheduler,
                                           struct ggml_tensor *view) {
    const struct tensor *weight = usage_of(scheduler, view)->weight;
    bool is_rows = weight != NULL && view->ne[0] == weight->shape[0] && ggml_is_contiguous(view) &&
                   view->view_offs % view->nb[1] == 0;
    return is_rows ? weight : NULL;
}

static struct step step_for(const struct scheduler *scheduler, struct ggml_tensor *node) {
    struct step step = {.node = node};
    if ((node->op != GGML_OP_MUL_MAT && node->op != GGML_OP_MUL_MAT_ID) ||
        node->src[0]->type != GGML_TYPE_F32 || node->src[1]->type != GGML_TYPE_F32 ||
        node->src[1]->nb[0] != sizeof(float) || ggml_is_empty(node) ||
        (step.weight = rows_of_weight(scheduler, node->src[0])) == NULL) {
        return step;
    }
    step.first_row = (int64_t)(node->src[0]->view_offs / node->src[0]->nb[1]);
    // A model that pools its outputs has a head in its graph, but never uses it.
    bool is_idle_head =
        role_of(step.weight->name) == ROLE_EMBEDDING && head_of(scheduler->model) != step.weight;
    step.is_measured = reason_never_quantized(step.weight) == NULL && !is_idle_head;
    step.is_multiplied = usage_of(scheduler, node)->is_needed;
    return step;
}

// From the last node back to the first, keeps those that lead to a measured input.
static struct step *find_steps(struct scheduler *scheduler, size_t *count) {
    struct graph *graph = scheduler->graph;
    struct step *end = arena_new(scheduler->arena, struct step, graph->count + 1) + graph->count;
    struct step *first = end;
    for (struct ggml_tensor *node = graph->tensors + graph->count; node-- > graph->tensors;) {
        if (ggml_op_is_empty(node->op) || (node->flags & GGML_TENSOR_FLAG_COMPUTE) == 0) {
            continue;
        }
        struct step step = step_for(scheduler, node);
        if (!step.is_measured && !usage_of(scheduler, node)->is_needed) {
            continue;
        }
        *--first = step;
        for (int index = 0; index < GGML_MAX_SRC; index++) {
            if (node->src[index] != NULL) {
                usage_of(scheduler, node->src[index])->is_needed = true;
            }
        }
    }
    *count = (size_t)(end - first);
    return first;
}

static struct buffer *add_buffer(struct scheduler *scheduler, size_t size, size_t first_stage,
                                 size_t last_stage) {
    struct schedule *schedule = scheduler->schedule;
    struct buffer *buffer = arena_new(scheduler->arena, struct buffer, 1);
    *buffer = (struct buffer){.number = schedule->buffer_count,
                              .size = size,
                              .first_stage = first_stage,
                              .last_stage = last_stage};
    *arena_push(scheduler->arena, schedule->buffers, schedule->buffer_count) = buffer;
    return buffer;
}

// Keeps the tensor's memory through `stage`.
static struct buffer *hold(struct scheduler *scheduler, struct ggml_tensor *tensor, size_t stage) {
    struct ggml_tensor *base = base_of(tensor);
    struct usage *usage = usage_of(scheduler, base);
    if (usage->buffer == NULL) {
        usage->buffer = add_buffer(scheduler, ggml_nbytes(base), stage, stage);
        usage->buffer->starts_filled = base->op == GGML_OP_NONE && usage->weight == NULL;
        usage->buffer->initial = base->data;
    }
    usage->buffer->first_stage = MIN(usage->buffer->first_stage, stage);
    usage->buffer->last_stage = MAX(usage->buffer->last_stage, stage);
    return usage->buffer;
}

// Has rows loaded into a tensor as late as can be. Returns the stage in which they are there.
static size_t add_load(struct scheduler *scheduler, struct load load, struct ggml_tensor *target) {
    struct schedule *schedule = scheduler->schedule;
    load.stage = MAX(scheduler->stage, (size_t)1) - 1;
    load.buffer = hold(scheduler, target, load.stage);
    *arena_push(scheduler->arena, schedule->loads, schedule->load_count) = load;
    return usage_of(scheduler, target)->ready = load.stage + 1;
}

// Tokens are known beforehand, so only their rows of a table are loaded. False for another node.
static bool look_up_rows(struct scheduler *scheduler, struct ggml_tensor *node) {
    if (node->op != GGML_OP_GET_ROWS || ggml_is_empty(node)) {
        return false;
    }
    struct ggml_tensor *table = node->src[0];
    struct ggml_tensor *numbers = node->src[1];
    const struct tensor *weight = rows_of_weight(scheduler, table);
    if (weight == NULL || ggml_nrows(table) != table->ne[1] || table->view_offs != 0 ||
        table->ne[1] <= ggml_nelements(numbers) || base_of(numbers)->data == NULL ||
        usage_of(scheduler, numbers)->is_overwritten || !ggml_is_contiguous(numbers)) {
        return false;
    }
    const int32_t *rows = (const void *)((char *)base_of(numbers)->data + numbers->view_offs);
    for (int64_t index = 0; index < ggml_nelements(numbers); index++) {
        if (rows[index] < 0 || rows[index] >= table->ne[1]) {
            return false;
        }
    }
    for (int64_t index = 0; index < ggml_nelements(numbers); index++) {
        struct load load = {weight, rows[index], 1, .offset = index * node->nb[1]};
        add_load(scheduler, load, node);
    }
    return true;
}

// The first stage in which all that the step reads is there. A product's matrix is not among that.
static size_t stage_of_inputs(struct scheduler *scheduler, const struct step *step) {
    size_t stage = 0;
    for (int index = step->weight != NULL; index < GGML_MAX_SRC; index++) {
        struct ggml_tensor *input = step->node->src[index];
        struct usage *usage = input == NULL ? NULL : usage_of(scheduler, input);
        if (usage != NULL && usage->weight != NULL && usage->buffer == NULL) {
            add_load(scheduler, (struct load){usage->weight, .rows = tensor_rows(usage->weight)},
                     input);
        }
        stage = usage == NULL ? stage : MAX(stage, usage->ready);
    }
    return stage;
}

static void place_product(struct scheduler *scheduler, struct step *step, size_t earliest) {
    struct ggml_tensor *node = step->node;
    struct usage *input = usage_of(scheduler, node->src[1]);
    bool has_sibling = input->is_multiplied && input->multiplied_in >= earliest &&
                       input->multiplied_in + 1 >= scheduler->stage;
    step->stage = has_sibling ? input->multiplied_in : MAX(scheduler->stage, earliest);
    scheduler->stage = MAX(scheduler->stage, step->stage);
    input->is_multiplied = true;
    input->multiplied_in = step->stage;

    int64_t matrices = node->src[0]->ne[2] * node->src[0]->ne[3];
    int64_t vectors = ggml_nrows(node);
    if (routes_of(node) != NULL) {
        struct usage *routes = usage_of(scheduler, routes_of(node));
        routes->routed_in = routes->has_routed ? routes->routed_in : step->stage;
        routes->has_routed = true;
        step->meets_all_experts = routes->routed_in == step->stage;
    }
    if (!step->is_multiplied) {
        return;
    }
    if (step->meets_all_experts) {
        vectors = ggml_nrows(node->src[1]);
        step->all_results = add_buffer(scheduler, matrices * vectors * node->ne[0] * sizeof(float),
                                       step->stage, step->stage + 1);
        hold(scheduler, routes_of(node), step->stage + 1);
    }
    // Each matrix may leave its last panel nearly empty.
    int64_t padded = vectors + (PRODUCT_PANEL - 1) * (step->meets_all_experts ? 1 : matrices);
    step->panels = add_buffer(scheduler, padded * node->src[1]->ne[0] * sizeof(float), step->stage,
                              step->stage);
    hold(scheduler, node, step->stage + step->meets_all_experts);
    usage_of(scheduler, node)->ready = step->stage + 1;
}

static void place_step(struct scheduler *scheduler, struct step *step) {
    size_t earliest = stage_of_inputs(scheduler, step);
    if (step->weight != NULL) {
        place_product(scheduler, step, earliest);
    } else {
        struct usage *result = usage_of(scheduler, step->node);
        earliest = MAX(earliest, result->ready);
        result->ready = step->stage = scheduler->stage = MAX(scheduler->stage, earliest);
        hold(scheduler, step->node, step->stage);
    }
    for (int index = step->weight != NULL; index < GGML_MAX_SRC; index++) {
        if (step->node->src[index] != NULL) {
            hold(scheduler, step->node->src[index], step->stage);
        }
    }
}

static void sort_steps(struct arena *arena, const struct step *steps, size_t count,
                       struct schedule *schedule) {
    size_t *next = arena_new(arena, size_t, schedule->stage_count + 2);
    for (size_t index = 0; index < count; index++) {
        next[steps[index].stage + 2]++;
    }
    for (size_t stage = 1; stage <= schedule->stage_count; stage++) {
        next[stage + 1] += next[stage];
    }
    schedule->steps = arena_new(arena, struct step, count);
    schedule->step_count = count;
    for (size_t index = 0; index < count; index++) {
        schedule->steps[next[steps[index].stage + 1]++] = steps[index];
    }
    schedule->first_step = next;
}

bool schedule_make(struct context *context, const struct model *model, struct graph *graph,
                   struct schedule *schedule) {
    struct arena *arena = context->arena;
    *schedule = (struct schedule){0};
    struct scheduler scheduler = {
        arena, model, graph, arena_new(arena, struct usage, graph->count), schedule, 0};
    find_weights(&scheduler);
    size_t count = 0;
    struct step *steps = find_steps(&scheduler, &count);
    size_t placed_count = 0;
    for (struct step *step = steps; step < steps + count; step++) {
        if (!look_up_rows(&scheduler, step->node)) {
            place_step(&scheduler, step);
            steps[placed_count++] = *step;
        }
    }
    if (placed_count == 0) {
        return fail(context->error, FAULT_INPUT, "it has no matrix to measure");
    }
    schedule->stage_count = scheduler.stage + 1;
    sort_steps(arena, steps, placed_count, schedule);
    if (!buffers_place(context, schedule->buffers, schedule->buffer_count)) {
        return false;
    }
    for (struct ggml_tensor *tensor = graph->tensors; tensor < graph->tensors + graph->count;
         tensor++) {
        const struct buffer *buffer = usage_of(&scheduler, tensor)->buffer;
        tensor->data = buffer == NULL ? NULL : (char *)buffer->data + tensor->view_offs;
    }
    return true;
}
